"""Where the record's events go."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ansible.module_utils.urls import open_url

from ..module_utils._base.errors import CageError
from ..module_utils._record.delivery import Courier, append_to, as_lines
from ..module_utils._record.ocsf import OcsfEvent
from ._action import Spec

EVENT_OPTIONS: Spec = {
    "events_dest": {"type": "str", "no_log": True},
    "events_headers": {"type": "dict", "default": {}, "no_log": True},
    "events_timeout": {"type": "float", "default": 20},
}


def _post(args: Mapping[str, Any], events: Sequence[OcsfEvent]) -> None:
    given = {str(name).title(): str(value).strip() for name, value in args["events_headers"].items()}
    headers, url = {"Content-Type": "application/x-ndjson", **given}, args["events_dest"].strip()
    try:
        # A redirect that is followed turns the POST into a GET without the events, and may well succeed.
        open_url(
            url, as_lines(events), headers, "POST", timeout=args["events_timeout"], follow_redirects="none"
        ).close()
    except Exception as error:  # its text may quote the URL or a header, which are secrets
        why = getattr(error, "code", None) or type(error).__name__
        fix = "check cage_events_headers, and that cage_events_dest takes the POST without redirecting"
        raise CageError(f"the receiver didn't take them ({why})", fix) from None


def courier_for(args: Mapping[str, Any], *, check_mode: bool) -> Courier | None:
    dest = (args["events_dest"] or "").strip()
    if not dest or check_mode:
        return None
    is_url = dest.lower().startswith(("http://", "https://"))
    if "://" in dest and not is_url:
        raise CageError("cage_events_dest is neither a folder nor an HTTP URL", "start it with https://, or with /")
    return Courier(partial(_post, args) if is_url else partial(append_to, os.path.expanduser(dest)))
