"""Names and quantities as Kubernetes spells them."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from .kinds import Invalid, MapOf, Scalar
from .values import pattern, text, verbatim

_DNS_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_LABEL_PART = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_LOWER = "use lower-case letters, digits and '-'"
_FACTORS: dict[str, int | Decimal] = {"": 1, "m": Decimal("0.001"), "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_FACTORS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50, "P": 10**15}


def _label_value(raw: Any) -> str:
    value = verbatim(raw).strip()
    if not re.fullmatch(f"({_LABEL_PART})?", value, re.ASCII):
        raise Invalid(f"'{value}' is not a valid label value", "use up to 63 letters, digits, '-', '_' and '.'")
    return value


def _in_a_policy(quantity: str) -> Decimal:
    """The spellings that a policy may use; 0 for any other."""
    match = re.fullmatch(r"((?:[0-9]{1,18}(?:\.[0-9]{1,3})?|\.[0-9]{1,3})(?:e\+?1?[0-9]$)?) ?([a-zA-Z]{0,2})", quantity)
    return Decimal(match[1]) * Decimal(_FACTORS[match[2]]) if match and match[2] in _FACTORS else Decimal(0)


def amount(quantity: str) -> Decimal:
    """Any of Kubernetes' quantities as a number; 0 if it is none.

    A laptop that pulls validates every team without the kubernetes library, so a policy's spellings don't need it.
    """
    usual = _in_a_policy(quantity)
    if usual or quantity in ("", "0"):
        return usual
    from kubernetes.utils import parse_quantity

    try:
        number: Decimal = parse_quantity(quantity)
    except ValueError:
        return Decimal(0)
    return number if number.is_finite() else Decimal(0)


def _cpu(raw: Any) -> str:
    value = str(raw).strip()
    thousandths = int(_in_a_policy(value) * 1000) if re.fullmatch(r"[0-9.]+ ?m?", value) else 0
    if not thousandths:
        raise Invalid(f"'{raw}' is not an amount of CPU", "write cores, such as 2, 0.5 or 500m")
    return f"{thousandths}m" if thousandths % 1000 else str(thousandths // 1000)


def _size(raw: Any) -> str:
    """In the server's own spelling, so that what we send equals what it stores."""
    value = re.sub(r"(?<=[MGT]i)B$|(?<=[MGT])B$", "", str(raw).strip())
    count = int(_in_a_policy(value))
    if count < 2**20:
        raise Invalid(f"'{raw}' is not a size of 1Mi or more", "write it with its unit, such as 512Mi or 4Gi")
    units = ("Pi", "Ti", "Gi", "Mi", "Ki", "") if value.endswith("i") else ("P", "T", "G", "M", "k", "")
    unit = next(unit for unit in units if count % _FACTORS[unit] == 0)
    return f"{count // _FACTORS[unit]}{unit}"


def container_path(raw: Any) -> str:
    path = re.sub(r"/+", "/", text(raw))
    if not path.startswith("/") or re.search(r"[*?]|/\.\.?(/|$)", path):
        raise Invalid(f"'{path}' is not a plain absolute path", "start it with /, and use no wildcard, '.' or '..'")
    return path


NAME = pattern("Kubernetes name", _DNS_LABEL, f"{_LOWER}, 63 at most")
OBJECT_NAME = pattern("object name", rf"(?=.{{1,253}}$){_DNS_LABEL}(\.{_DNS_LABEL})*", _LOWER)
SERVICE = pattern("namespace/name", f"{_DNS_LABEL}/{_DNS_LABEL}", "name both, in lower case, as in inference/vllm")
LABELS = MapOf(
    pattern("label", rf"({_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_LABEL_PART}", "write it as app or example.org/app"),
    Scalar("value", _label_value),
)
VARIABLE = pattern("variable", r"[A-Za-z_][\w.-]*", "use letters, digits and underscores")
SECRET_KEY = pattern("secret/key", r"[a-z0-9][a-z0-9.-]*/[\w.-]+", "name the Secret and its key, as in llm/api-key")
CPU = Scalar("amount of CPU", _cpu)
SIZE = Scalar("size", _size)
IMAGE = pattern(
    "image reference",
    r"([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?",
    "write registry/name:tag, or registry/name@sha256: and all 64 digits",
)
