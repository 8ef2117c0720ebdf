"""The building blocks of the schema.

A value passes three steps: `read` checks one layer of it, `merge` lays a later layer over an earlier one, and
`finish` fills in the defaults. No step raises: each fault is reported and reading goes on, so that one run shows all.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._base.errors import CageError
from .._base.suggestions import suggest
from .limits import LONGEST_VALUE, MOST_ITEMS
from .problems import Problem

Fault = tuple[str, str, str]  # the key, what is wrong, the fix
BAD: Any = object()  # stands for a value whose fault has been reported


class Invalid(CageError):
    """One value is wrong. Whoever catches this knows where the value stands."""


class AsTyped(str):
    """A word that YAML reads as something else: `NO` as false, `0022` as 18, `12:30` as 750."""

    read_as: Any

    def __new__(cls, typed: str, read_as: Any) -> AsTyped:
        self = super().__new__(cls, typed)
        self.read_as = read_as
        return self

    def __repr__(self) -> str:
        return f"AsTyped({str(self)!r})"


@dataclass(frozen=True)
class Place:
    """Where a value stands in the inventory, and the list that collects its faults."""

    team: str | None
    path: str
    problems: list[Problem]

    def at(self, step: object) -> Place:
        tail = f"[{step}]" if isinstance(step, int) else f".{step}" if step else ""
        return Place(self.team, self.path + tail, self.problems)

    def report(self, what: str, fix: str) -> Any:
        self.problems.append(Problem(self.team, self.path, what, fix))
        return BAD


def describe(value: object) -> str:
    """A value's type, for messages. The value itself may be a secret in the wrong place."""
    names = ((Mapping, "a mapping"), ((list, tuple), "a list"), (bool, "true or false"), (str, "text"))
    other = "nothing" if value is None else "a number" if isinstance(value, (int, float)) else "a date"
    return next((name for types, name in names if isinstance(value, types)), other)


def _hashable(value: Any) -> Any:
    """Equal for equal values."""
    if isinstance(value, Section):
        return tuple(_hashable(getattr(value, f.name)) for f in dataclasses.fields(value) if f.compare)
    if isinstance(value, dict):
        return frozenset(value.items())
    return tuple(map(_hashable, value)) if isinstance(value, tuple) else value


def _too_many(count: int, most: int, place: Place) -> bool:
    if count > most:
        place.report(
            f"the key has {count:,} items, and {most:,} is the most", "use fewer and wider ones, or split the team"
        )
    return count > most


class Kind:
    label: str

    def read(self, raw: Any, place: Place) -> Any:
        raise NotImplementedError

    def merge(self, earlier: Any, later: Any) -> Any:
        return later

    def finish(self, value: Any, place: Place) -> Any:
        return value

    def parse(self, raw: Any, place: Place) -> Any:
        """Read a value that has one layer only."""
        before = len(place.problems)
        value = self.read(raw, place)
        value = self.finish(value, place) if len(place.problems) == before else BAD
        return value if len(place.problems) == before else BAD


@dataclass
class Scalar(Kind):
    label: str
    convert: Callable[[Any], Any]
    takes_list: bool = False
    longest: int = LONGEST_VALUE

    def read(self, raw: Any, place: Place) -> Any:
        is_list = isinstance(raw, (list, tuple))
        if raw is None or isinstance(raw, Mapping) or (is_list and not self.takes_list):
            return place.report(f"expected one {self.label}, got {describe(raw)}", f"write one {self.label} here")
        length = max((len(word) for word in (raw if is_list else [raw]) if isinstance(word, str)), default=0)
        if length > self.longest:
            what = f"the value has {length:,} characters, and {self.longest:,} is the most"
            return place.report(what, "shorten it, or look for a quote that closes too late")
        try:
            return self.convert(raw)
        except Invalid as fault:
            # Where the text means nothing, YAML's reading serves, as for 1_000. But 90:30 is a bad range, and no 5430.
            if isinstance(raw, AsTyped) and ":" not in raw and not isinstance(raw.read_as, bool):
                return self.read(raw.read_as, place)
            return place.report(fault.what, fault.fix)


class ListOf(Kind):
    """Layers add up. One item may stand without brackets; with `commas`, so may several in one string."""

    def __init__(self, item: Kind, *, commas: bool = False, most: int = MOST_ITEMS) -> None:
        self.item, self.commas, self.most, self.label = item, commas, most, f"list of {item.label}"

    def read(self, raw: Any, place: Place) -> Any:
        if self.commas and isinstance(raw, str):
            raw = [part for part in raw.split(",") if part.strip()]
        elif isinstance(raw, str) and "," in raw:
            place.report("the comma could part two items or belong to one", 'write a list: [a, b], or ["a,b"]')
            return ()
        items = [] if raw is None else raw if isinstance(raw, (list, tuple)) else [raw]
        if _too_many(len(items), self.most, place):
            return ()
        parsed = (self.item.parse(item, place.at(index)) for index, item in enumerate(items))
        return self.merge((), [item for item in parsed if item is not BAD])

    def merge(self, earlier: Any, later: Any) -> Any:
        merged: dict[Any, Any] = {}
        for item in (*earlier, *later):
            merged.setdefault(_hashable(item), item)
        return tuple(merged.values())

    def finish(self, value: Any, place: Place) -> Any:
        return () if _too_many(len(value), self.most, place) else value


class MapOf(Kind):
    def __init__(self, key: Scalar, value: Scalar) -> None:
        self.key, self.value, self.label = key, value, f"mapping of {key.label} to {value.label}"

    def read(self, raw: Any, place: Place) -> Any:
        if not isinstance(raw, Mapping):
            return place.report(f"expected a mapping, got {describe(raw)}", "write it as {key: value}")
        if _too_many(len(raw), MOST_ITEMS, place):
            return BAD
        pairs = [
            (self.key.read(name, place.at(str(name))), self.value.read(value, place.at(str(name))))
            for name, value in raw.items()
        ]
        return BAD if any(part is BAD for pair in pairs for part in pair) else dict(pairs)

    def merge(self, earlier: Any, later: Any) -> Any:
        return {**earlier, **later}


@dataclass(frozen=True)
class PolicyKey:
    """One key of a record. `base` is a first layer that others add to; `default` serves when no layer has the key."""

    kind: Kind
    doc: str
    default: Any = None
    base: Any = None
    required: bool = False
    optional_section: bool = False
    all_if_absent: bool = False  # so an empty value, as from a blank variable, must not pass for none
    null_widens: bool = False  # null, as when the last item is commented out, must not pass for none either
    written: str | None = None  # its name in the inventory, where that is a keyword of Python
    only_with: str | None = None  # the key without which this one narrows nothing, so that null does no harm

    # Read once, and not again for each of a fleet's teams.
    @cached_property
    def read_default(self) -> Any:
        empty: Any = {} if isinstance(self.kind, (Record, MapOf)) else [] if isinstance(self.kind, ListOf) else None
        raw = empty if self.default is None else self.default
        return None if raw is None or self.optional_section else self.kind.read(raw, Place(None, "default", []))

    @cached_property
    def read_base(self) -> Any:
        return self.kind.read(self.base, Place(None, "default", []))

    @cached_property
    def finished_default(self) -> Any:
        """The value when no layer has the key."""
        return self.finish(None, Place(None, "default", []))

    def finish(self, value: Any, place: Place) -> Any:
        if value is None and self.required:
            place.report("missing", f"add it: {self.doc[0].lower()}{self.doc[1:].rstrip('.')}")
            return None
        if value is None or value is BAD:
            value = copy.copy(self.read_default)
            if value is None:
                return None
        if self.base:
            value = self.kind.merge(self.read_base, value)
        return self.kind.finish(value, place)

    def is_blank(self, raw: Any, record: Mapping[Any, Any]) -> bool:
        """Whether this value would allow everything, where someone meant to name a few."""
        if raw is None:
            return (self.all_if_absent or self.null_widens) and (not self.only_with or bool(record.get(self.only_with)))
        return self.all_if_absent and (not raw.replace(",", "").strip() if isinstance(raw, str) else raw in ([], {}))

    def is_stated(self, value: Any) -> bool:
        """False for a finished value that can be written only by leaving the key out."""
        return bool(value) or not (value is None or self.all_if_absent)


def key(kind: Kind, doc: str, default: Any = None, **options: Any) -> Any:
    """Declare a field of a record. Defaults are written as a user would write them."""
    return dataclasses.field(metadata={"key": PolicyKey(kind, doc, default, **options)})


@dataclass(frozen=True)
class Section:
    """The base of every record. `origin` is its path in the inventory."""

    origin: str = dataclasses.field(compare=False, repr=False)

    def faults(self) -> Iterator[Fault]:
        """What is wrong with the keys taken together."""
        return iter(())


def keys_of(cls: type[Section]) -> dict[str, PolicyKey]:
    return {f.metadata["key"].written or f.name: f.metadata["key"] for f in dataclasses.fields(cls) if f.metadata}


class Record(Kind):
    """A mapping with fixed keys, read into a dataclass. `shorthand` names the key that a bare value stands for."""

    label = "mapping"

    def __init__(self, cls: type[Section], shorthand: str | None = None) -> None:
        self.cls, self.shorthand = cls, shorthand
        self.keys = keys_of(cls)

    def read(self, raw: Any, place: Place) -> Any:
        if self.shorthand and isinstance(raw, str):
            raw = {self.shorthand: raw}
        if raw is not None and not isinstance(raw, Mapping):
            return place.report(f"expected a mapping, got {describe(raw)}", f"use the keys {', '.join(self.keys)}")
        layer = {}
        for name, value in (raw or {}).items():
            if name not in self.keys:
                place.at(str(name)).report("unknown key", self._hint(str(name)))
            elif self.keys[name].is_blank(value, raw or {}):
                place.at(name).report("the key has no value", "give it one, or leave the key out to mean all")
            elif value is not None:
                layer[name] = self.keys[name].kind.read(value, place.at(name))
        return layer

    def _hint(self, name: str) -> str:
        """A key that belongs one level down was most likely indented wrongly."""
        for section, spec in self.keys.items():
            if isinstance(spec.kind, Record) and name in spec.kind.keys:
                return f"move it under '{section}'"
        return suggest(name, self.keys)

    def merge(self, earlier: Any, later: Any) -> Any:
        merged = dict(earlier)
        for name, value in later.items():
            whole = merged.get(name, BAD) is not BAD and value is not BAD
            merged[name] = self.keys[name].kind.merge(merged[name], value) if whole else value
        return merged

    def finish(self, value: Any, place: Place) -> Any:
        fields = {name: spec.finish(value.get(name), place.at(name)) for name, spec in self.keys.items()}
        record = self.cls(place.path, *fields.values())
        missing = any(spec.required and fields[name] is None for name, spec in self.keys.items())
        if not missing:
            for name, what, fix in record.faults():
                place.at(name).report(what, fix)
        return record


def plain(value: Any) -> Any:
    """A resolved value as YAML would hold it. Reading the result gives the same value again."""
    if isinstance(value, Section):
        keys = ((name, spec, getattr(value, name)) for name, spec in keys_of(type(value)).items())
        return {name: plain(item) for name, spec, item in keys if spec.is_stated(item)}
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if hasattr(value, "plain"):
        return value.plain()
    return value if isinstance(value, (bool, int, str)) else str(value)
