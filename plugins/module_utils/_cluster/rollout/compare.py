"""How a rendered object is laid over a live one, and which part of it counts when the two are compared."""

from __future__ import annotations

import copy
import json

from ..._base.hiding import HIDDEN
from ..._manifests.gateway import BUNDLE, TRUST_STORE
from ..._manifests.namespace import BORROWED_LABELS
from ..._manifests.objects import NAMESPACE, PREFIX, SECRET, Object, annotations_of, dig, digest, kind_of, labels_of
from ..._manifests.quarantine import LOG

CREATED = PREFIX + "created"  # on a namespace that wasn't there before us
LABELS_BEFORE = PREFIX + "labels-before"
_RESTARTED = "kubectl.kubernetes.io/restartedAt"


def _others(values: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in values.items() if not name.startswith(PREFIX)}


def _labels_before(namespace: Object) -> dict[str, str]:
    """The borrowed labels as they were when we first met the namespace."""
    notes = annotations_of(namespace)
    if CREATED in notes:
        return {}
    try:
        earlier = dict(json.loads(notes[LABELS_BEFORE]))
    except (KeyError, TypeError, ValueError):
        earlier = labels_of(namespace)
    return {name: value for name, value in earlier.items() if name in BORROWED_LABELS}


def released(namespace: Object) -> Object:
    """A namespace without any mark of ours."""
    item = {**namespace, "metadata": dict(namespace["metadata"])}
    kept = {name: value for name, value in _others(labels_of(item)).items() if name not in BORROWED_LABELS}
    item["metadata"].update(labels={**kept, **_labels_before(item)}, annotations=_others(annotations_of(item)))
    return item


def _namespace(wanted: Object, live: Object | None) -> Object:
    item = released(live) if live else copy.deepcopy(wanted)
    created = not live or CREATED in annotations_of(live)
    mark = {CREATED: "true"} if created else {LABELS_BEFORE: json.dumps(_labels_before(live or {}), sort_keys=True)}
    mark.update((name, text) for name, text in annotations_of(live or {}).items() if name == LOG)
    item["metadata"].update(
        labels={**labels_of(item), **labels_of(wanted)}, annotations={**annotations_of(item), **mark}
    )
    return item


def overlay(wanted: Object, live: Object | None) -> Object:
    """What to send: our fields replaced whole, and other people's labels, annotations and finalizers kept."""
    kind = kind_of(wanted)
    if kind is NAMESPACE:
        return _namespace(wanted, live)
    if live is None:
        return wanted
    item = {**{name: value for name, value in live.items() if name not in kind.body}, **wanted}
    item["metadata"] = {
        **live["metadata"],
        "labels": {**_others(labels_of(live)), **labels_of(wanted)},
        "annotations": {**_others(annotations_of(live)), **annotations_of(wanted)},
    }
    # Taking this mark away would restart the pods once more.
    restarted = dig(live, "spec", "template", "metadata", "annotations", _RESTARTED)
    if restarted:
        item["spec"] = copy.deepcopy(item["spec"])
        item["spec"]["template"]["metadata"].setdefault("annotations", {})[_RESTARTED] = restarted
    return item


def compared_part(item: Object) -> Object:
    """The part of an object that we compare."""
    metadata = {name: item["metadata"][name] for name in ("name", "namespace") if name in item["metadata"]}
    ours = {name: value for name, value in annotations_of(item).items() if name.startswith(PREFIX)}
    metadata.update({"labels": labels_of(item), **({"annotations": ours} if ours else {})})
    body = {name: item[name] for name in kind_of(item).body if name in item}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], "metadata": metadata, **body}


def shown_part(item: Object, earlier: Object | None = None) -> Object:
    """For a diff: without a Secret's values, and with a digest for the hundreds of certificates in a trust store."""
    part = compared_part(item)

    def shown(name: str, value: str) -> str:
        if kind_of(item) is SECRET:
            return f"{HIDDEN}, and changed" if earlier and dig(earlier, "data", name) != value else HIDDEN
        return f"sha256:{digest(value)}" if name in (BUNDLE, TRUST_STORE) else value

    files = {key: part[key] for key in ("data", "binaryData") if key in part}
    return {**part, **{key: {name: shown(name, value) for name, value in own.items()} for key, own in files.items()}}
