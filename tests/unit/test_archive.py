"""Where ai-jail's archive is looked for, and what is taken for it."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host import archive
from ansible_collections.agentcage.fleet.plugins.modules.ai_jail_install import download

MAKERS = "https://github.com/akitaonrails/ai-jail/releases/download"
DIGEST = hashlib.sha256(b"binary").hexdigest()


def test_arm_linux_has_an_archive_only_from_version_3_or_from_a_mirror():
    with pytest.raises(CageError, match="has no release archive for linux-aarch64"):
        archive.url_for("linux-aarch64", "2.14.0", MAKERS, "")
    assert archive.url_for("linux-aarch64", "3.7.1", MAKERS, "") == f"{MAKERS}/v3.7.1/ai-jail-linux-aarch64.tar.gz"
    assert (
        archive.url_for("linux-aarch64", "2.14.0", "https://a.example/", "")
        == "https://a.example/v2.14.0/ai-jail-linux-aarch64.tar.gz"
    )
    assert archive.url_for("linux-aarch64", "2.14.0", MAKERS, "https://a.example/own") == "https://a.example/own"


@pytest.mark.parametrize(
    "published",
    [
        DIGEST,
        f"{DIGEST.upper()}  dist/a.tar.gz\r\n",
        f"SHA256 (a.tar.gz) = {DIGEST}\n",
        f"{hashlib.sha256(b'another').hexdigest()}  b.tar.gz\n{DIGEST} *a.tar.gz\n",
    ],
)
def test_a_published_checksum_is_read_as_each_tool_writes_it(published):
    served = {"a.tar.gz": b"binary", "a.tar.gz.sha256": published.encode()}
    assert archive.fetch("a.tar.gz", "published", served.__getitem__) == b"binary"
    with pytest.raises(CageError, match="not the one given"):
        archive.fetch("a.tar.gz", "published", (served | {"a.tar.gz": b"another"}).__getitem__)
    with pytest.raises(CageError, match="has no checksum for it"):
        archive.fetch("a.tar.gz", "published", (served | {"a.tar.gz.sha256": b"<h1>Log in</h1>"}).__getitem__)


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/short" else 404)
        self.send_header("Content-Length", "100")
        self.end_headers()
        self.wfile.write(b"binary")


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("http://me:hunter2@{}/own?token=hunter2", "from {}: HTTP Error 404"),
        ("http://{}/hunter2/raw", "from {}: HTTP Error 404"),
        ("http://127.0.0.1:hunter2/x@{}", "downloaded: the URL is not valid"),
        ("http://127.0.0.1:hunter2#x@{}", "downloaded: the URL is not valid"),
        ("http://{}/short", "from {}: IncompleteRead"),
    ],
)
def test_a_failed_download_says_why_and_shows_no_secret(mirror, url, said):
    with pytest.raises(CageError) as raised:
        archive.fetch(url.format(mirror), DIGEST, download)
    assert said.format(mirror) in str(raised.value)
    assert "hunter2" not in str(raised.value)
