"""One hunk of a change, and what can be said of it without looking at the symptom."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import takewhile

from graphmem.effects.code.change_kinds import ChangeKind, change_kinds
from graphmem.effects.rules import first_match
from graphmem.effects.words import tokens, words
from graphmem.model.effect import BY_A_PROGRAM
from graphmem.trace.walk.document import Document, Node

Spot = tuple[Document, int]  # a line of a file
# A string of several words that is not SQL; and a line whose value, or whole text, is a sentence.
_MESSAGE = re.compile(
    r"""(["'`])(?!(?i:select|insert|update|delete|create) )[^"'`]*[A-Za-z]{2}[:,]? [^-"'`][^"'`]*\1"""
)
_SENTENCE = re.compile(r"\W*(?:[\w.-]+\W? ?[:=] ?|\w+_\w+ )?\W?[A-Z]?[a-z']+[,:]? (?:[A-Za-z']+[,.]? ){2}[A-Za-z]")
_PLACEHOLDER = re.compile(r"(?:\$|\{ ?|%\()([A-Za-z_]\w*)")
STRING = re.compile(r"""(["'`])(.*?)\1""")
_STRING_OR_ARROW = re.compile(f"{STRING.pattern}|[-=]>")
_TRIPLE_QUOTE = re.compile("\"{3}|'{3}")
_MAY_BE_NO_CODE = re.compile(rf"{_TRIPLE_QUOTE.pattern}|/\*|->|[\w)?]:[ \t]*\w|\w<\w|\b(?:type|interface)\s")
_PROSE = re.compile(r"""/\*.*?(?:\*/|\Z)|("{3}|'{3}).*?(?:\1|\Z)""", re.DOTALL)  # block comments and docstrings
_PROSE_MARK = re.compile(rf"/\*|\*/|{_TRIPLE_QUOTE.pattern}")
_STATEMENT = re.compile(r"(?<![\w.'\"-])(?:(?:return|if|while|await|throw|raise) |(?:const|let) \w+ =)")
_SMALL = 40  # lines
_MOST_LINES = 400
_LONGEST_EXCERPT = 200  # lines on each side of a hunk


class Method(Enum):
    """How a change was made."""

    EDIT = auto()  # its lines say all there is to say
    PROGRAM = auto()  # an edit that a program made while it ran
    REWRITE = auto()  # by a script, a restore or another means that replaces more than its author looked at
    CREATE = auto()
    DELETE = auto()
    COPY = auto()
    MOVE = auto()
    RESTORE = auto()
    FORMAT = auto()
    GENERATE = auto()
    ATTRIBUTES = auto()

    @classmethod
    def of(cls, how: str, note: str) -> "Method":
        """Return the method of a stored state."""
        if how in ("edited", "created", "outside") and note.startswith(("copied from ", "moved from ")):
            return cls.COPY if note.startswith("copied") else cls.MOVE
        if how in _METHODS:
            return _METHODS[how]
        return cls.PROGRAM if note == BY_A_PROGRAM else cls.REWRITE if note else cls.EDIT


_METHODS = {
    "created": Method.CREATE,
    "deleted": Method.DELETE,
    "restored": Method.RESTORE,
    "formatted": Method.FORMAT,
    "generated": Method.GENERATE,
    "attributes": Method.ATTRIBUTES,
}


@dataclass(frozen=True, eq=False)
class ParsedHunk:
    """A hunk, read in the language of its file."""

    document: Document
    method: Method
    line: int | None  # where it started in the text that it made, from 1
    removed: list[str]
    added: list[str]
    above: str = ""  # the line before it
    guessed: bool = False  # `added` is the script that made the change, whose result was never shown
    spots: tuple[Spot, ...] = ()  # the lines that still show it, in its own file or in copies

    @cached_property
    def old_code(self) -> list[str]:
        return self._code(self.removed)

    @cached_property
    def new_code(self) -> list[str]:
        return self._code(self.added)

    @property
    def lost(self) -> set[str]:
        """The words, numbers and marks that the old code has more of."""
        return self._token_difference[0]

    @property
    def gained(self) -> set[str]:
        return self._token_difference[1]

    @cached_property
    def altered_outside_strings(self) -> set[str]:
        old, new = (
            Counter(tokens(_STRING_OR_ARROW.sub("", "\n".join(side)))) for side in (self.old_code, self.new_code)
        )
        return {*(old - new), *(new - old)}

    @cached_property
    def altered_words(self) -> set[str]:
        """The words of what the hunk altered, if it is small."""
        if not self.is_small or self.guessed:
            return set()
        is_part_of_a_line = self.old_code and not self.setting
        return words(" ".join(self.gained | self.lost if is_part_of_a_line else self.new_code + self.old_code))

    @property
    def is_small(self) -> bool:
        return len(self.added) + len(self.removed) <= _SMALL

    @cached_property
    def nodes(self) -> list[Node]:
        """The blocks that the hunk lies in; failing that, its file."""
        with_code = [(document, line) for document, line in self.spots if document.code(document.lines[line])]
        found = [document.node_at(line) for document, line in with_code or self.spots]
        return list(dict.fromkeys(found)) or [Node(self.document.key)]

    @cached_property
    def titles(self) -> list[str]:
        """The names of the blocks that the hunk lies in, or removed."""
        inside = (document.block_at(line).title for document, line in self.spots if self.added or self._is_inside)
        return list(filter(None, dict.fromkeys([*inside, *sorted(self.undefined)])))

    @cached_property
    def rough_titles(self) -> list[str]:
        """Much the same as `titles`, without parsing a file of code."""
        if not self.document.is_code:
            return self.titles
        headings = (file.heading_above(line) for file, line in self.spots[:1] + self.spots[-1:])
        return list(filter(None, dict.fromkeys([*headings, *sorted(self.undefined)])))

    @cached_property
    def setting(self) -> str:
        """The key, constant or field, if all that the hunk does is give one a new value."""
        if self.guessed:
            return self.titles[0] if len(self.titles) == 1 else ""
        is_one_line = len(self.new_code) == 1 and len(self.old_code) <= 1
        if not is_one_line or self.method not in (Method.EDIT, Method.PROGRAM, Method.CREATE):
            return ""
        if self.document.kind == "record":
            return self.new_code[0].partition(" = ")[0]
        return "" if self.document.language.provides else min(self._defined(self.new_code), default="")

    @cached_property
    def undefined(self) -> set[str]:
        """The names of the blocks that the hunk removed."""
        drops = self.document.shared_rules.drops if self.document.language.provides else ()
        dropped = {match[1] for line in self.new_code if (match := first_match(drops, line))}
        return (self._defined(self.old_code) - self._defined(self.new_code)) | dropped

    @cached_property
    def defined(self) -> set[str]:
        """The names of the blocks that the hunk added."""
        return self._defined(self.new_code) - self._defined(self.old_code)

    @property
    def changes_only_comments(self) -> bool:
        """Whether the lines are the same once comments and blank lines are left out. This needs no parser."""
        return self.old_code == self.new_code and max(len(self.added), len(self.removed)) <= _MOST_LINES

    @property
    def changes_only_comments_or_layout(self) -> bool:
        """Whether `kinds` has nothing else. Nearly every hunk alters a word outside any comment, and is not parsed."""
        alters_a_word = any(token[0].isalnum() and len(token) > 1 for token in self.gained | self.lost)
        if alters_a_word and not self._may_be_in_a_block_comment():
            return False
        return self.kinds <= {ChangeKind.COMMENT, ChangeKind.LAYOUT}

    @cached_property
    def kinds(self) -> frozenset[ChangeKind]:
        """What the hunk changes: code, or only comments, docstrings, annotations or layout."""
        lines = self.added + self.removed
        is_edit = self.method not in (Method.DELETE, Method.ATTRIBUTES) and not self.guessed
        if not is_edit or self.added == self.removed or self._adds_or_removes_a_statement():
            return frozenset({ChangeKind.CODE})
        if (texts := self._definition_before_and_after()) and (
            kinds := change_kinds(self.document.name, *texts, self.document.rules)
        ):
            return kinds
        if self.changes_only_comments:
            return frozenset({ChangeKind.COMMENT if "".join(lines).strip() else ChangeKind.LAYOUT})
        old, new = ("".join("".join(side).split()) for side in (self.old_code, self.new_code))
        is_rewrapped = len(self.old_code) != len(self.new_code) and old == new and not set(old).isdisjoint("[{(")
        return frozenset({ChangeKind.LAYOUT if is_rewrapped else ChangeKind.CODE})

    @cached_property
    def only_rewords(self) -> bool:
        """Whether all that differs is a message: in a string, a setting, a template, or a line that only prints."""
        old, new, language = self.old_code, self.new_code, self.document.language
        if old == new or self.guessed:
            return False
        if language.tags:
            return all(tag.findall(" ".join(old)) == tag.findall(" ".join(new)) for tag in language.tags)
        if not self.document.is_code and _placeholders(new) - _placeholders(old):
            return False  # something has to supply the new one
        if old and _MESSAGE.sub("", "\n".join(old)) == _MESSAGE.sub("", "\n".join(new)):
            return True
        if language.data and all(map(_SENTENCE.match, new or old)):
            return True
        return all(first_match(self.document.shared_rules.logs, line) for line in old + new)

    @property
    def _is_inside(self) -> bool:
        """Whether a hunk that only removed lines took them from the block of the line above."""
        if not (self.spots and self.old_code):
            return False
        document, line = self.spots[0]
        return _indent(self.old_code[0]) > _indent(document.lines[document.block_at(line).start])

    @cached_property
    def _token_difference(self) -> tuple[set[str], set[str]]:
        old, new = (tokens("\n".join(side)) for side in (self.old_code, self.new_code))
        if not (old and new):
            return set(old), set(new)
        before, after = Counter(old), Counter(new)
        return set(before - after), set(after - before)

    def _definition_before_and_after(self) -> tuple[str, str] | None:
        """Return the known text of the definition around the hunk, with the hunk reversed and as it stands."""
        document = self.document
        if not document.is_code or (start := self._start()) is None:
            return None
        margin = min((_indent(line) for line in self.added + self.removed if line.strip()), default=0)
        above, below = _lines_above(document, start, margin), _lines_below(document, start + len(self.added))
        if self._is_plainly_code(above):
            return None
        indentation = re.compile(rf"(?m)^[ \t]{{0,{_indent(above[0]) if above else margin}}}")
        before, after = (indentation.sub("", "\n".join([*above, *side, *below])) for side in (self.removed, self.added))
        return before, after

    def _adds_or_removes_a_statement(self) -> bool:
        """Return whether the sides differ in their number of statements, outside any prose. That saves a parse."""
        if not (self.document.is_code and self.document.is_whole) or (start := self._start()) is None:
            return False
        if self.removed and max(len(self.added), len(self.removed)) > _MOST_LINES:  # the sides are cut at other places
            return False
        above = [line for line in self.document.lines[:start] if _PROSE_MARK.search(line)]
        old, new = (
            "\n".join(map(self.document.code, _PROSE.sub("", "\n".join([*above, *side[:_MOST_LINES]])).split("\n")))
            for side in (self.removed, self.added)
        )
        return len(_STATEMENT.findall(old)) != len(_STATEMENT.findall(new))

    def _is_plainly_code(self, above: list[str]) -> bool:
        """Return whether words changed, with no sign of a docstring, a comment or a type. That saves a parse."""
        before, changed = "\n".join(above), "\n".join(self.removed + self.added)
        is_in_prose = len(_TRIPLE_QUOTE.findall(before)) % 2 or before.count("/*") > before.count("*/")
        has_new_words = any(token[0].isalnum() and len(token) > 1 for token in self.gained | self.lost)
        return has_new_words and not (is_in_prose or _MAY_BE_NO_CODE.search(changed))

    def _may_be_in_a_block_comment(self) -> bool:
        start = self._start() or 0
        above = "\n".join(self.document.lines[max(start - _LONGEST_EXCERPT, 0) : start])
        return above.rfind("/*") > above.rfind("*/") or any("/*" in line for line in self.old_code + self.new_code)

    def _start(self) -> int | None:
        """Return the index at which the hunk's lines stand, if they are still together and unaltered."""
        document = self.document
        first = next((line for other, line in self.spots if other is document), None)
        if first is None or not document.is_known(first):
            return None
        if not self.added:
            return first + 1
        candidates = range(first, max(first - len(self.added), -1), -1)
        return next((at for at in candidates if document.lines[at : at + len(self.added)] == self.added), None)

    def _defined(self, lines: list[str]) -> set[str]:
        return {match[1] for line in lines if (match := first_match(self.document.language.defines, line))}

    def _code(self, lines: list[str]) -> list[str]:
        return list(filter(None, map(self.document.code, lines[:_MOST_LINES])))


def _placeholders(lines: list[str]) -> set[str]:
    return set(_PLACEHOLDER.findall("\n".join(lines)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _lines_above(document: Document, start: int, margin: int) -> list[str]:
    """Return the known lines from the heading of the enclosing definition down to a line, less other definitions."""
    found, first = list[str](), start
    has_passed_a_definition = False
    while document.is_known(first - 1) and start - first < _LONGEST_EXCERPT:
        first -= 1
        line = document.lines[first]
        is_heading = bool(first_match(document.language.defines, line))
        if is_heading and _indent(line) < margin:
            return [line, *found] if not has_passed_a_definition or line.endswith((":", "{")) else found
        if not has_passed_a_definition:
            found.insert(0, line)
            has_passed_a_definition = is_heading and _indent(line) == margin
            if is_heading and _indent(line) > margin:  # keep only what follows this definition's body
                body = takewhile(lambda text: not text.strip() or _indent(text) > margin, found)
                found, has_passed_a_definition = found[len(list(body)) :], True
        if has_passed_a_definition and not margin:
            break
    return found


def _lines_below(document: Document, end: int) -> list[str]:
    """Return the known lines from a line down to the next definition."""
    known = takewhile(document.is_known, range(end, end + _LONGEST_EXCERPT))
    lines = (document.lines[index] for index in known)
    return list(takewhile(lambda line: not first_match(document.language.defines, line), lines))
