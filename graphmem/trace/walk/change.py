"""One hunk of one step, and what can be said of it without looking at the symptom."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from graphmem.effects import paths
from graphmem.effects.rules import first_match
from graphmem.effects.words import tokens, words
from graphmem.model.effect import BY_A_PROGRAM
from graphmem.trace.walk.document import Document, Node
from graphmem.world.file_text import Hunk

Spot = tuple[Document, int]  # a line of a file
# A string of several words that is not SQL; and a line of settings or data whose value is a sentence.
_MESSAGE = re.compile(
    r"""(["'`])(?!(?i:select|insert|update|delete|create) )[^"'`]*[A-Za-z]{2}[:,]? [^-"'`][^"'`]*\1"""
)
_SENTENCE = re.compile(r"\W*(?:[\w.-]+\W? ?[:=] ?|\w+_\w+ )?\W?[A-Z]?[a-z']+[,:]? (?:[A-Za-z']+[,.]? ){2}[A-Za-z]")
_SMALL = 40  # lines
_MOST_LINES = 400


@dataclass(eq=False)
class Change:
    state: int
    step: str | None  # None for a change that no recorded step made
    session: str | None
    made_at: int
    document: Document
    hunk: Hunk
    how: str
    note: str
    in_effect_from: int  # later than `made_at` if a copy or a merge brought it in
    spots: list[Spot] = field(default_factory=list)
    is_gone: bool = False  # its file no longer shows any of it
    carries: bool = False  # it only brought in lines that another step wrote
    # These, like `step` and `in_effect_from`, depend on the other changes that are weighed, so each walk sets them.
    undone: bool = False
    restores: bool = False  # it put back what an earlier change took away

    @cached_property
    def old_code(self) -> list[str]:
        return self._code(self.hunk.removed)

    @cached_property
    def new_code(self) -> list[str]:
        return self._code(self.hunk.added)

    @cached_property
    def gained(self) -> set[str]:
        """Words, numbers and marks that it added, outside comments."""
        return self._surpluses[1]

    @cached_property
    def gained_words(self) -> set[str]:
        return {token for token in self.gained if token[0].isalnum()}

    @cached_property
    def lost(self) -> set[str]:
        return self._surpluses[0]

    @cached_property
    def words(self) -> set[str]:
        """Of the blocks that it lies in and, if it is small, of what it altered."""
        is_part_of_a_line = self.old_code and not self.setting
        altered = self.gained | self.lost if is_part_of_a_line else self.new_code + self.old_code
        return words(" ".join([*self.titles[:5], *(altered if self.is_small and not self.hunk.guessed else ())]))

    @property
    def is_plain(self) -> bool:
        """Its lines say all there is to say of it."""
        return self.note in ("", BY_A_PROGRAM)

    @property
    def is_small(self) -> bool:
        return len(self.hunk.added) + len(self.hunk.removed) <= _SMALL

    @property
    def is_idle(self) -> bool:
        """It touches only comments and blank lines."""
        return self.hunk.added != self.hunk.removed and self.old_code == self.new_code and not self.hunk.guessed

    @cached_property
    def only_rewraps(self) -> bool:
        """The same brackets and words on more lines or fewer, as when a tool writes a file back in its own style."""
        old, new = ("".join("".join(side).split()) for side in (self.old_code, self.new_code))
        return len(self.old_code) != len(self.new_code) and old == new and not set(old).isdisjoint("[{(")

    @cached_property
    def nodes(self) -> list[Node]:
        """The blocks that it lies in; failing that, its file."""
        telling = [(document, line) for document, line in self.spots if document.code(document.lines[line])]
        found = [document.node_at(line) for document, line in telling or self.spots]
        return list(dict.fromkeys(found)) or [Node(self.document.key)]

    @cached_property
    def titles(self) -> list[str]:
        """The names of the blocks that it lies in, or removed."""
        inside = (document.outline.blocks[document.outline.block_of[line]].title for document, line in self.spots)
        return list(filter(None, dict.fromkeys([*(inside if self.hunk.added else ()), *sorted(self.undefined)])))

    @cached_property
    def setting(self) -> str:
        """The key, constant or field, if all that it does is give one a new value."""
        if self.hunk.guessed:
            return self.titles[0] if len(self.titles) == 1 else ""
        if len(self.new_code) != 1 or len(self.old_code) > 1 or not self.is_plain or self.document.language.provides:
            return ""
        if self.document.kind == "record":
            return self.new_code[0].partition(" = ")[0]
        return min(self._defined(self.new_code), default="")

    @cached_property
    def habit(self) -> tuple[str, str]:
        """What it has in common with its repeats: a setting, or a way of changing one file or folder."""
        document = self.document
        if self.setting:
            return document.name, self.setting
        if self.how in ("created", "deleted") or self.note.startswith("copied"):
            return paths.parent(document.name) or document.name, "files"
        if self.hunk.removed:
            return document.name, "edits"
        last = self.spots[-1][1] if self.spots and self.spots[-1][0] is document else len(document.lines)
        has_older_line_below = any(
            line.origins[:1] <= (self.state,) for line in document.file_text_lines[last + 1 : last + 2]
        )
        return document.name, "insertions" if has_older_line_below else "additions"

    @cached_property
    def undefined(self) -> set[str]:
        """The names of the blocks that it removed."""
        drops = self.document.shared_rules.drops if self.document.language.provides else ()
        dropped = {match[1] for line in self.new_code if (match := first_match(drops, line))}
        return (self._defined(self.old_code) - self._defined(self.new_code)) | dropped

    @cached_property
    def only_rewords(self) -> bool:
        """All that differs is a message: in a string, a setting, a template's text or a line that only prints."""
        old, new, language = self.old_code, self.new_code, self.document.language
        if old == new or self.hunk.guessed:
            return False
        if language.tags:
            return all(tag.findall(" ".join(old)) == tag.findall(" ".join(new)) for tag in language.tags)
        if old and _MESSAGE.sub("", "\n".join(old)) == _MESSAGE.sub("", "\n".join(new)):
            return True
        if language.data and all(map(_SENTENCE.match, new or old)):
            return True
        return all(first_match(self.document.shared_rules.logs, line) for line in old + new)

    @cached_property
    def _surpluses(self) -> tuple[set[str], set[str]]:
        """The tokens that the old code has more of, and those that the new has."""
        old, new = (Counter(tokens("\n".join(side))) for side in (self.old_code, self.new_code))
        return (set(old - new), set(new - old)) if old and new else (set(old), set(new))

    def _defined(self, lines: list[str]) -> set[str]:
        return {match[1] for line in lines if (match := first_match(self.document.language.defines, line))}

    def _code(self, lines: list[str]) -> list[str]:
        return list(filter(None, map(self.document.code, lines[:_MOST_LINES])))
