"""Files as data, and back, with as little disturbed as the format allows. No error quotes a file's content."""

from __future__ import annotations

import json
import re
from collections.abc import MutableMapping
from typing import Any

from .._policy.problems import CageError
from .claims import Data

BEGIN, END = "# BEGIN agentcage.fleet", "# END agentcage.fleet"
_BLOCK = re.compile(rf"^{re.escape(BEGIN)}\r?\n(.*?)^{re.escape(END)}\r?(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_JSON_STRING = r'("(?:\\.|[^"\\])*")'


def _decode(content: bytes) -> str:
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        raise CageError("it is not UTF-8 text") from None


class Toml:
    """Comments, order and line ends are kept."""

    @staticmethod
    def _document(content: bytes) -> Any:
        import tomlkit

        try:
            return tomlkit.parse(_decode(content).replace("\r\n", "\n"))
        except tomlkit.exceptions.TOMLKitError as error:
            raise CageError(f"it is not valid TOML (line {getattr(error, 'line', '?')})") from None

    def read(self, content: bytes) -> Data:
        return dict(self._document(content).unwrap())

    def _sync(self, table: MutableMapping[str, Any], old: Data, new: Data) -> None:
        for name in old.keys() - new.keys():
            del table[name]
        for name, value in new.items():
            if isinstance(value, dict) and isinstance(old.get(name), dict):
                self._sync(table[name], old[name], value)
            elif name not in old or old[name] != value:
                table[name] = value

    def write(self, content: bytes, data: Data) -> bytes:
        document = self._document(content)
        self._sync(document, document.unwrap(), data)
        text = document.as_string()
        return str(text.replace("\n", "\r\n") if b"\r\n" in content else text).encode()


class Json:
    """Takes comments and trailing commas, as the agents do. Key order is kept: in OpenCode the last match wins."""

    def read(self, content: bytes) -> Data:
        text = _decode(content)
        for noise in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
            text = re.sub(f"{_JSON_STRING}|{noise}", lambda m: m[1] or "\n" * m[0].count("\n"), text, flags=re.DOTALL)
        try:
            data = json.loads(text if text.strip() else "{}")
        except ValueError as error:
            raise CageError(f"it is not valid JSON (line {getattr(error, 'lineno', '?')})") from None
        if not isinstance(data, dict):
            raise CageError("it is not a JSON object")
        return data

    def write(self, content: bytes, data: Data) -> bytes:
        return (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode()


class Block:
    """A marked block in any text file whose comments start with #."""

    def read(self, content: bytes) -> Data:
        found = _BLOCK.search(content.decode("latin-1"))
        return {"block": found[1].encode("latin-1").decode(errors="replace").splitlines()} if found else {}

    def write(self, content: bytes, data: Data) -> bytes:
        text = content.decode("latin-1")  # any byte survives this
        lines = [BEGIN, *data["block"], END, ""] if data.get("block") else []
        block = "\n".join(lines).encode().decode("latin-1")
        if _BLOCK.search(text):
            return _BLOCK.sub(lambda _: block, text, count=1).encode("latin-1")
        return (text + ("\n" if block and text and not text.endswith("\n") else "") + block).encode("latin-1")


FORMATS: dict[str, Toml | Json | Block] = {"toml": Toml(), "json": Json(), "block": Block()}
