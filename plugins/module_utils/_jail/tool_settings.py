"""A tool's settings without their credentials, and the registries that they name. Pure.

A company's proxy is taken out too: it can't be reached from a jail, and would displace the jail's own.
"""

from __future__ import annotations

import re
from xml.etree import ElementTree

from .._base.errors import CageError
from .._base.variables import without_login
from .places import PROXY_PORT
from .toolchains import Syntax

_SECRET_WORD = (
    r"(?<![a-z])(?:auth|pass|login)|authident|token|passw(?:or)?d|passphrase|secret|credential|[_.-]key|apikey"
)
_SECRET_NAME = rf"[^\s=,{{]*?(?:{_SECRET_WORD})s?(?:_\w+)?"
_PROXY_NAME = r"(?:\w+[._-])*(?:https?|no)?proxy(?:_servers)?"
_QUOTED = r"""(?:"{3}.*?"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*')"""
_GAP = r"""["']?[ \t]*(?:=[ \t]*|:[ \t]+|[ \t]+(?=["']))"""
# A setting that has its line to itself goes with that line, and one inside a line loses only its value.
_SECRET_LINE = re.compile(rf"(?ims)^[ \t]*(?:{_SECRET_NAME}|key){_GAP}(?:{_QUOTED}|(?![ \t]*[\[{{]))[^\n]*\n?")
_SECRET_VALUE = re.compile(rf"(?is)((?<![^\s,{{;(]){_SECRET_NAME}{_GAP}){_QUOTED}")
_PROXY_LINE = re.compile(rf"(?im)^([ \t]*){_PROXY_NAME}{_GAP}[^\n]*\n?(?:\1[ \t]+[^\n]*\n?)*")
_SECRET_OPTION = re.compile(rf"(?i)[ \t]*-D{_SECRET_NAME}=\S+")  # among Java's options
_GRADLE_LOGIN = re.compile(r"\bcredentials\s*(?:\([^)]*\))?\s*\{[^}]*\}")
_PLAIN_PROPERTY = re.compile(r"\s*(?:https?://\S+|true|false|[0-9.]+|\$\{[\w.]+\}|UTF-8|)\s*")
_COMMENT = re.compile(r"(?m)^[ \t]*(?:[#;]|//\s)[^\n]*\n?")
_ADDRESS = re.compile(r"""https?://[^\s"'<>,|]+""")
_REGISTRY_LINE = re.compile(r"(?i)registry|index|url|goproxy|channel|^\s*(?:- *)?https?://")
_GRADLE_KEPT = re.compile(r"\s*(?:org\.gradle\.|kotlin\.|android\.|[^=]*=\s*(?:https?://|(?:true|false|[0-9.]+)\s*$))")


def _lines(text: str) -> str:
    text = _SECRET_OPTION.sub("", _COMMENT.sub("", text.replace("\r\n", "\n")))
    text = _SECRET_LINE.sub("", _GRADLE_LOGIN.sub(lambda block: re.sub(_QUOTED, '""', block[0]), text))
    return without_login(_SECRET_VALUE.sub(r'\1""', _PROXY_LINE.sub("", text)))


def _gradle(text: str) -> str:
    """Its names are the developer's own, so none can be known to be harmless unless it is Gradle's or an address."""
    lines = _lines(text).splitlines(keepends=True)
    return "".join(line for line in lines if _GRADLE_KEPT.match(line) and "proxy" not in line.partition("=")[0].lower())


def _maven_tree(text: str) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(text.strip() or "<settings/>")
    except ElementTree.ParseError as error:
        raise CageError(f"the file is not valid XML (line {error.position[0]})", "correct it") from None
    for element in root.iter():
        element.tag, element.attrib = element.tag.rpartition("}")[2], {}
    return root


def _maven(text: str) -> ElementTree.Element:
    root = _maven_tree(text)
    for parent in list(root.iter()):
        parent.text = parent.text and without_login(parent.text)
        for child in list(parent):
            # A property's name is the developer's own, so its value has to show that it is harmless.
            is_unknown = parent.tag == "properties" and not _PLAIN_PROPERTY.fullmatch(child.text or "")
            if (
                is_unknown
                or child.tag in ("servers", "proxies", "localRepository")
                or re.fullmatch(f"(?i){_SECRET_NAME}", child.tag)
            ):
                parent.remove(child)
    return root


def for_the_jail(text: str, syntax: Syntax) -> str:
    """Java ignores the proxy variables, so its tools are told of the jail's proxy here."""
    if syntax == "lines":
        return _lines(text)
    if syntax == "key":
        return ""
    schemes = ("http", "https")
    if syntax == "gradle":
        proxy = (
            f"systemProp.{name}.proxyHost=127.0.0.1\nsystemProp.{name}.proxyPort={PROXY_PORT}\n" for name in schemes
        )
        return "".join((*proxy, _gradle(text)))
    root = _maven(text)
    proxies = ElementTree.SubElement(root, "proxies")
    for scheme in schemes:
        element = ElementTree.SubElement(proxies, "proxy")
        fields = {"id": f"jail-{scheme}", "protocol": scheme, "host": "127.0.0.1", "port": str(PROXY_PORT)}
        for name, value in {**fields, "nonProxyHosts": "localhost|127.0.0.1"}.items():
            ElementTree.SubElement(element, name).text = value
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def holds_credential(text: str, syntax: Syntax) -> bool:
    if syntax == "key":
        return bool(text.strip())
    if syntax == "maven":
        named = rf"(?i)<(?:{_SECRET_NAME.replace('=,{', '<>/')}|httpHeaders)>\s*(?!\$\{{|</)\S"
        return bool(re.search(named, text)) or without_login(text) != text
    if syntax == "gradle" and any("=" in line and not _GRADLE_KEPT.match(line) for line in _lines(text).splitlines()):
        return True
    settings = [found[0] for pattern in (_SECRET_LINE, _SECRET_VALUE) for found in pattern.finditer(text)]
    if _SECRET_OPTION.search(text) or any(
        re.search(r"[\"'][^\"'\s]{8}", block) for block in _GRADLE_LOGIN.findall(text)
    ):
        return True
    harmless = r"""(?i)[=:]\s*["']?(?:true|false|\$\{\w+\}|)["']?\s*$"""
    return any(not re.search(harmless, setting) for setting in settings) or without_login(text) != text


def registries(text: str, syntax: Syntax) -> list[str]:
    """Their addresses, without a login."""
    if syntax == "maven":
        return [url for element in _maven(text).iter("url") for url in _ADDRESS.findall(element.text or "")]
    lines = filter(_REGISTRY_LINE.search, _lines(text).splitlines())
    return [url for line in lines for url in _ADDRESS.findall(line)]
