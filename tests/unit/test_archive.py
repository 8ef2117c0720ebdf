"""Where ai-jail's archive is looked for, and what is taken for it."""

import hashlib

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host import archive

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


@pytest.mark.parametrize("published", [DIGEST, f"{DIGEST.upper()}  a.tar.gz\r\n", f"SHA256 (a.tar.gz) = {DIGEST}\n"])
def test_a_published_checksum_is_read_as_each_tool_writes_it(published):
    served = {"a.tar.gz": b"binary", "a.tar.gz.sha256": published.encode()}
    assert archive.fetch("a.tar.gz", "published", served.__getitem__) == b"binary"
    with pytest.raises(CageError, match="not the one published"):
        archive.fetch("a.tar.gz", "published", (served | {"a.tar.gz": b"another"}).__getitem__)


def test_a_failed_download_shows_no_login_and_no_query():
    def refuse(url):
        raise OSError(f"no answer from {url}")

    with pytest.raises(CageError) as raised:
        archive.fetch("https://me:hunter2@a.example/own?token=hunter2", DIGEST, refuse)
    assert raised.value.what.endswith("from a.example/own: no answer from https://a.example/own")
