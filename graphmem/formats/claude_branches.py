"""Finds the turns of a Claude Code transcript that the person rewound.

A rewind writes no entry. The next prompt names an earlier parent, so two prompts come to follow the same message.
"""

from typing import NamedTuple

from graphmem.formats.content import Json
from graphmem.formats.run import Recent


class _Position(NamedTuple):
    message: str | None  # the nearest message at or above an entry, or else the root of its tree
    prompt: str | None  # the nearest prompt


class Branches:
    """The tree of one session's prompts, each known by its `uuid`."""

    def __init__(self) -> None:
        self.rewound: dict[str, bool] = {}  # False for a prompt whose branch was later continued after all
        self._entries: Recent[_Position] = Recent()
        self._parents: Recent[str | None] = Recent()
        self._children: Recent[list[str]] = Recent()
        self._prompt_after: Recent[str] = Recent()  # a message → the latest prompt that followed it
        self._latest: str | None = None
        self._is_linked = False

    def add(self, entry: Json, is_prompt: bool) -> str | None:
        """Place an entry in the tree, and return the prompt whose turn it belongs to."""
        uuid, parent = entry["uuid"], entry.get("parentUuid") or entry.get("logicalParentUuid")
        if uuid in self._entries:  # written again on resuming
            return self._entries[uuid].prompt
        self._is_linked |= parent in self._entries
        # Version 1 began a new tree in the same file on /clear, and could not rewind.
        restarts = is_prompt and not parent and "parentUuid" in entry and str(entry.get("version")) >= "2"
        above = self._entries.get(parent) or (_Position(None, None) if restarts else _Position(uuid, self._latest))
        if is_prompt:
            self._add_prompt(uuid, above)
        is_message = (
            is_prompt or entry.get("type") == "assistant" or (entry.get("type") == "user" and not entry.get("isMeta"))
        )
        self._entries[uuid] = _Position(uuid if is_message else above.message, uuid if is_prompt else above.prompt)
        return self._entries[uuid].prompt

    def _add_prompt(self, uuid: str, above: _Position) -> None:
        ancestor = above.prompt
        while ancestor and self.rewound.get(ancestor):
            self.rewound[ancestor], ancestor = False, self._parents.get(ancestor)
        replaced = self._prompt_after.get(above.message) if self._is_linked or above.message else None
        branch = [replaced] if replaced else []
        while branch:
            self.rewound[prompt := branch.pop()] = True
            branch += self._children.get(prompt, [])
        self._parents[uuid] = above.prompt
        self._children[above.prompt] = [*self._children.get(above.prompt, []), uuid]
        self._prompt_after[above.message] = self._latest = uuid
