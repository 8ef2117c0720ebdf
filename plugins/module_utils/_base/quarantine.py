"""Who stopped a team and who let it go again, as a cluster and a workstation both keep it."""

from __future__ import annotations

import json
from typing import NamedTuple

from .layout import require
from .stored import Data, StoredFormat
from .times import moment
from .words import printable

FORMAT = StoredFormat()
NO_REASON = "no reason was given"
_MOST_ORDERS = 20
_LAYOUT = {"is_on": bool, "at": float, "who": str, "reason": str, "is_in_inventory": bool}


class QuarantineOrder(NamedTuple):
    is_on: bool  # or it is a release
    at: float
    who: str
    reason: str
    is_in_inventory: bool = False  # so a laptop that pulls lifts it once the inventory has dropped it

    def __str__(self) -> str:
        what = "in quarantine since" if self.is_on else "released at"
        return printable(f"{what} {moment(self.at)}, by {self.who}: {self.reason}")

    @classmethod
    def from_data(cls, data: Data) -> QuarantineOrder:
        require(data, _LAYOUT)
        return cls(*(data[name] for name in cls._fields))


class QuarantineLog(NamedTuple):
    orders: tuple[QuarantineOrder, ...] = ()

    @property
    def current(self) -> QuarantineOrder | None:
        return self.orders[-1] if self.orders and self.orders[-1].is_on else None

    def after(self, order: QuarantineOrder) -> QuarantineLog:
        """An order that is repeated keeps its first time and reason."""
        if self.current and order.is_on and order.is_in_inventory:
            return QuarantineLog((*self.orders[:-1], self.current._replace(is_in_inventory=True)))
        return self if order.is_on == bool(self.current) else QuarantineLog((*self.orders, order)[-_MOST_ORDERS:])

    def to_text(self) -> str:
        return json.dumps({"format": FORMAT.version, "orders": [order._asdict() for order in self.orders]})

    @classmethod
    def from_text(cls, text: str | bytes | None, source: str) -> QuarantineLog:
        """One that is damaged keeps the team stopped, until someone releases it."""
        try:
            orders = FORMAT.open(json.loads(text), source)["orders"] if text is not None else ()
            return cls(tuple(map(QuarantineOrder.from_data, orders)))
        except (KeyError, RecursionError, TypeError, ValueError):
            return cls((QuarantineOrder(True, 0, "someone unknown", f"{source} is damaged"),))
