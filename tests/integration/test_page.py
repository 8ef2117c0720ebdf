"""report.html in headless Chromium."""

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._report import page as report_page
from playwright.sync_api import sync_playwright

from tests.bed import cache, system
from tests.reports import HOSTILE, hostile_fleet, large_fleet


@pytest.fixture(scope="module")
def browser():
    try:
        program = system.chromium()
    except cache.Unavailable as reason:
        pytest.skip(str(reason))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Afterwards the page must have fetched nothing, and raised no error."""
    incidents = []

    def show(content, **options):
        (tmp_path / "report.html").write_bytes(content)
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}, **options})
        page.on("request", lambda request: incidents.append(request.url) if "report.html" not in request.url else None)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda *incident: incidents.append(incident))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    assert incidents == []


@pytest.fixture(scope="module")
def large():
    return report_page.render(large_fleet())


def test_the_first_screen_says_what_needs_attention_among_2000_hosts(show, large):
    page = show(large)
    items = page.locator("#attention > ul > li")
    assert ("egress" in items.first.inner_text(), items.first.locator(".kind").inner_text()) == (True, "failed")
    assert items.last.bounding_box()["y"] < 800
    assert len(large) < 2_500_000
    assert page.locator("#controls tbody tr").count() == 20


def test_hosts_can_be_found_and_links_open_their_team(show, large):
    page = show(large)
    rows = page.locator("#hosts tbody tr:visible")
    assert rows.count() == 200
    page.fill("#search input", "egress:failed")
    assert rows.count() == 20
    page.fill("#search input", "Laptop-1999 verified")
    assert rows.locator("th").all_inner_texts() == ["laptop-1999"]
    page.click("#controls a[href='#team-team7']")
    card = page.locator("#team-team7 article")
    card.wait_for()
    assert "2h to enforce, at the earliest" in card.inner_text()
    bar, gap = (card.locator(selector).bounding_box() for selector in (".time", ".time i"))
    assert [round(share / bar["width"], 2) for share in (gap["x"] - bar["x"], gap["width"])] == [0.6, 0.1]


def test_text_from_agents_stays_text(show):
    page = show(report_page.render(hostile_fleet()), bypass_csp=True)
    assert (page.evaluate("window.ran"), page.locator("img").count()) == (None, 0)
    for section in ("attention", "teams", "changes", "drift", "exceptions", "silent", "hosts"):
        assert HOSTILE[:70] in page.locator(f"#{section}").text_content()


def test_it_fits_a_phone_and_is_whole_without_scripts(show):
    content = report_page.render(large_fleet(300, 3))
    phone = show(content, viewport={"width": 390, "height": 800})
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    assert show(content, java_script_enabled=False).locator("#hosts tbody tr:visible").count() == 303


def test_printing_opens_every_section_and_cuts_nothing_off(show):
    page = show(report_page.render(large_fleet(30, 2)), viewport={"width": 688, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (page.locator("details:not([open])").count(), page.locator("nav").is_visible()) == (0, False)
    assert page.evaluate("document.documentElement.scrollWidth") <= 688


@pytest.mark.parametrize(("laptops", "teams", "words"), [(0, 1, "1 team · 1 host ·"), (2, 2, "2 teams · 3 hosts ·")])
def test_the_heading_counts_teams_and_hosts(show, laptops, teams, words):
    assert words in show(report_page.render(large_fleet(laptops, teams))).inner_text("body")
