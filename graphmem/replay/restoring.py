"""Puts back what snapshots withhold. It comes from the folder as it is now, and goes only into the copy."""

import re
from collections.abc import Iterable
from contextlib import suppress

from graphmem.journal.redaction import PLACEHOLDER
from graphmem.workspace.git import LINK, Content
from graphmem.workspace.keeping import bytes_of, is_text, text_of, why_left_out
from graphmem.workspace.store import Store


class Restorer:
    def __init__(self, store: Store, paths: Iterable[str]) -> None:
        self._folder = store.folder
        self._kept: dict[Content, Content] = {}
        self._secrets: dict[str, set[str]] = {}  # by placeholder: short ones may share it
        self._present: dict[str, Content] = {}  # of the files that are left out
        for path in paths:
            kept = store.keeper.keep(store.folder / path)
            if kept and why_left_out(kept.content):
                self._present[path] = kept.content
            elif kept and re.search(PLACEHOLDER, text_of(kept.content.data)):
                with suppress(OSError):
                    self._learn(path, kept.content)

    def restored(self, content: Content) -> tuple[Content | str | None, bool]:
        """The real content, or the path of a file that has it; and whether that is exact. None if nothing has."""
        if why_left_out(content):
            same = [path for path, present in self._present.items() if present.data == content.data]
            return (same[0], True) if same else (None, False)
        if content in self._kept or not is_text(content.data):
            return self._kept.get(content, content), True
        text = text_of(content.data)
        known = {
            mark: found for mark in re.findall(PLACEHOLDER, text) if len(found := self._secrets.get(mark, set())) == 1
        }
        whole = re.sub(PLACEHOLDER, lambda mark: min(known.get(mark[0], {mark[0]})), text)
        return content._replace(data=bytes_of(whole)), known.keys() == set(re.findall(PLACEHOLDER, text))

    def _learn(self, path: str, kept: Content) -> None:
        """Redaction keeps lines in their places, so each secret is what its line has in the placeholder's."""
        file = self._folder / path
        real = bytes_of(str(file.readlink())) if kept.mode == LINK else file.read_bytes()
        self._kept[kept] = kept._replace(data=real)
        for line, original in zip(text_of(kept.data).split("\n"), text_of(real).split("\n"), strict=False):
            parts, at = re.split(f"({PLACEHOLDER})", line), 0
            for place in range(1, len(parts), 2):
                at += len(parts[place - 1])
                is_last = place == len(parts) - 2
                end = len(original) - len(parts[-1]) if is_last else original.find(parts[place + 1], at + 1)
                self._secrets.setdefault(parts[place], set()).add(original[at:end])
                at = end
