"""A host's settings file: read, changed in memory, shown as a diff, and only then written."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from graphmem.errors import BadInput
from graphmem.integrations.install import json_text
from graphmem.journal.files import write_file

_BOM = "\ufeff"


class Settings:
    """Change `data` freely. Raises `BadInput` for a file that cannot be parsed."""

    def __init__(self, path: Path) -> None:
        self.path, self._is_toml = path, path.suffix == ".toml"
        try:
            self._before = path.read_bytes().decode() if path.exists() else ""
            self._parsed = self._before.removeprefix(_BOM)
            if not self._is_toml and not self._parsed.strip():
                self._parsed = "{}\n"
            self.data, self._original = self._parse(), self._parse()
        except (ValueError, TOMLKitError) as error:
            raise self._bad(f"cannot be read as {path.suffix[1:].upper()}: {error}") from None
        if not isinstance(self.data, dict):
            raise self._bad("must hold an object")

    def table(self, name: str) -> dict[str, Any]:
        """Return a top-level table, which is made if need be. Call `tidy` afterwards."""
        if name not in self.data:
            self.data[name] = tomlkit.table(is_super_table=True) if self._is_toml else {}
        if not isinstance(table := self.data[name], dict):
            raise self._bad(f"{name} must be {'a table' if self._is_toml else 'an object'}")
        return table

    def put(self, name: str, key: str, value: dict[str, Any]) -> None:
        """Add a table to a top-level one."""
        self.table(name)[key] = value
        if self._is_toml and tomllib.loads(tomlkit.dumps(self.data)) != self.data.unwrap():
            # Among dotted keys, a table with a heading would swallow the lines that follow.
            del self.table(name)[key]
            self.table(name)[key] = inline = tomlkit.inline_table()
            inline.update(value)

    def tidy(self, name: str) -> None:
        """Drop a table that is empty, unless it was so already."""
        if not self.data[name] and self._original.get(name) != {}:
            del self.data[name]

    def hook_groups(self) -> dict[str, list[dict[str, Any]]]:
        """Return the `hooks` table, once its shape has been checked."""
        for event, groups in (table := self.table("hooks")).items():
            # Gemini CLI has kept switches here too, such as a list of the names of disabled hooks.
            if event[:1].isupper() and not (isinstance(groups, list) and all(map(_is_group, groups))):
                raise self._bad(f"hooks.{event} must be a list of objects, each with a list of hooks")
        return {event: groups for event, groups in table.items() if event[:1].isupper()}

    def diff(self) -> str:
        """Return the changes without context, since the lines around may hold secrets."""
        before, after = (text.removeprefix(_BOM).splitlines() for text in (self._before, self._after()))
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), n=0, lineterm=""))

    def save(self) -> None:
        """Write the file whole, through any link. A file that is left with nothing in it is removed."""
        if (after := self._after()) == self._before:
            return
        file = self.path.resolve()
        if not after and not self.path.is_symlink():
            file.unlink()
            if file.parent.name.startswith(".") and not any(file.parent.iterdir()):
                file.parent.rmdir()
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        write_file(file, (after or ("" if self._is_toml else "{}\n")).encode(), 0o666)

    def _parse(self) -> Any:
        return tomlkit.parse(self._parsed) if self._is_toml else json_text.loads(self._parsed)

    def _after(self) -> str:
        if self.data == self._original:
            return self._before
        text = self._toml() if self._is_toml else json_text.rewritten(self._parsed, self.data)
        return "" if text.strip() in ("", "{}") else _BOM * self._before.startswith(_BOM) + text

    def _toml(self) -> str:
        """Return TOML that ends as the file did: tomlkit leaves behind the blank line that it put before a table."""
        text, ending = tomlkit.dumps(self.data).rstrip(), self._parsed[len(self._parsed.rstrip()) :]
        if "\r\n" in self._parsed:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        return text + (ending if self._parsed else "\n")

    def _bad(self, problem: str) -> BadInput:
        return BadInput(f"{self.path}: {problem}. Nothing was changed")


def _is_group(group: Any) -> bool:
    hooks = group.get("hooks", []) if isinstance(group, dict) else None
    return isinstance(hooks, list) and all(isinstance(hook, dict) for hook in hooks)
