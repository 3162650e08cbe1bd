"""Keeps the lines that a forgotten step wrote out of other steps' diffs, earlier file texts and proof patches.

Only a fingerprint of each line is stored, with a hash of its file's path. So a line that is still in the file also
stays out of diffs that are recorded later, while the same line in an unrelated file is left alone.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from graphmem.journal.redaction.placeholders import PREFIX, Key
from graphmem.journal.rows import Rows
from graphmem.record import FileChange, Record, opaque_id

_FEWEST_LETTERS = 4  # a line with fewer, such as `}` or `fi`, says nothing
_LONG_WORD = 6
_PATCH_FILE = re.compile(r'(?:\+\+\+ "?b/|--- "?a/|\*\*\* (?:Update|Add) File: )(.+?)"?\s*$')
_REDIRECTED_TO = re.compile(
    r"""(?:>|\btee(?: -a)? |\bsed -i.* ) *["']?([\w./~-]*\w)["']?(?=\s*(?:$|[;&|<]))""", re.MULTILINE
)
_SHELL_TEXT = re.compile(r"""'([^']*)'|"([^"]*)"|\becho (?:-\w )?([^>|'"\n]+)""")
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]")


class ForgottenLines:
    """The forgotten lines of one scope's files."""

    def __init__(self, rows: Rows, key: Key) -> None:
        self._rows, self._key = rows, key
        self._digests: dict[str, set[str]] = {}  # by hashed path

    def exist(self) -> bool:
        return bool(self._rows.db.run("SELECT 1 FROM forgotten_lines WHERE scope = ? LIMIT 1", self._rows.scope))

    def add_written_by(self, step: Record) -> None:
        """Remember the lines that a step added to files. Call it in a transaction."""
        for path, lines in _written(step).items():
            self._add(_absolute(path, step), lines)

    def follow_copies(self, step: Record) -> None:
        """Remember lines in the files that a step copied or moved them to. Call it in a transaction."""
        changes = _changes(step)
        named = [change["path"] for change in changes if change["how"] == "deleted"]
        named += re.findall(r"[\w./~-]+", str(step.get("args", {}).get("command", "")))[:50] if changes else []
        digests = set[str]().union(*(self._digests_of(_absolute(path, step)) for path in named))
        for change in changes if digests else ():
            added = _marked(change.get("diff", ""), "+")
            self._add(_absolute(change["path"], step), [line for line in added if self._digest(line) in digests])

    def hidden_in(self, part: Record, step: Record) -> Record:
        """Return a part of a step, or a proof, with a placeholder for each forgotten line. Call it in a transaction."""
        hidden = cast(dict[str, Any], dict(part))
        for name in hidden.keys() & {"changed", "outside", "reported"}:
            hidden[name] = [
                change | {"diff": self._in_diff(change["diff"], change["path"], step)} if "diff" in change else change
                for change in hidden[name]
            ]
        if "files" in part:
            hidden["files"] = {n: self.hidden_in_file(text, _absolute(n, step)) for n, text in part["files"].items()}
        path = _edited_file(step)
        if "patch" in part:
            hidden["patch"] = self._in_diff(part["patch"], "", step)
        if "file_before" in part:
            hidden["file_before"] = self.hidden_in_file(part["file_before"], _absolute(path, step))
        if "args" in part and path:  # an edit's old and new texts are a diff too; other lines are the step's own
            own = _lines(text for _, text in _texts(part["args"])) - _lines(_old_texts(part["args"]))
            hidden["args"] = _with_texts(
                part["args"], lambda text: self.hidden_in_file(text, _absolute(path, step), own)
            )
        elif "args" in part:
            hidden["args"] = _with_texts(part["args"], lambda text: self._in_diff(text, "", step))
        if "observation" in part and path and _old_texts(step["args"]):  # an edit's own excerpt
            hidden["observation"] = self.hidden_in_file(part["observation"], _absolute(path, step))
        elif "\n@@ " in part.get("observation", ""):
            hidden["observation"] = self._in_diff(part["observation"], "", step)
        return cast(Record, hidden)

    def hidden_in_file(self, text: str, path: str, spared: Iterable[str] = ()) -> str:
        """Return a file's text with a placeholder for each forgotten line, except those that are spared."""
        if not (digests := self._digests_of(path)):
            return text
        digests = digests - set(map(self._digest, spared))
        lines = ((line, _LINE_NUMBER.sub("", line).strip()) for line in text.split("\n"))
        return "\n".join(self._hidden(line, body) if self._digest(body) in digests else line for line, body in lines)

    def has_any(self, path: str) -> bool:
        return bool(self._digests_of(path))

    def _in_diff(self, diff: str, path: str, step: Record) -> str:
        """Hide forgotten lines. A line that replaces one and repeats its value is a changed copy, and goes too."""
        lines, removed_words = diff.split("\n"), set[str]()
        for index, line in enumerate(lines):
            if header := _PATCH_FILE.match(line):
                path = header[1]
            elif path and line[:1] in ("+", "-", " ") and (digests := self._digests_of(file := _absolute(path, step))):
                body = line[1:].strip()
                if line[0] == "+" and any(word in body for word in removed_words):
                    self._add(file, [body])
                    digests = self._digests_of(file)
                if self._digest(body) in digests:
                    lines[index] = line[0] + self._hidden(line[1:], body)
                    removed_words |= _values_in(body) if line[0] == "-" else set()
            if line[:1] not in ("+", "-"):
                removed_words = set()
        return "\n".join(lines)

    def _hidden(self, line: str, body: str) -> str:
        return line.replace(body, self._key.placeholder(body), 1)

    def _digest(self, line: str) -> str:
        return self._key.fingerprint(line.strip())

    def _add(self, path: str, lines: Iterable[str]) -> None:
        telling = (line.strip() for line in lines if sum(map(str.isalnum, line)) >= _FEWEST_LETTERS)
        digests = {
            self._digest(line) for line in telling if not (line.startswith(PREFIX) and line[len(PREFIX) :].isalnum())
        }
        name = posixpath.basename(path)
        for owner in map(opaque_id, (path if _is_absolute(path) else f"relative {name}", f"any {name}")):
            new = digests - self._stored(owner)
            self._rows.db.run_many(
                "INSERT INTO forgotten_lines VALUES (?, ?, ?)", [(self._rows.scope, owner, digest) for digest in new]
            )
            self._digests[owner] |= new

    def _digests_of(self, path: str) -> set[str]:
        """Return a file's forgotten lines. Where either side has no folder, the file's name alone decides."""
        name = posixpath.basename(path)
        if not _is_absolute(path):
            return self._stored(opaque_id(f"any {name}"))
        own, unplaced = self._stored(opaque_id(path)), self._stored(opaque_id(f"relative {name}"))
        return own | unplaced if unplaced else own

    def _stored(self, owner: str) -> set[str]:
        if owner not in self._digests:
            query = "SELECT digest FROM forgotten_lines WHERE scope = ? AND owner = ?"
            self._digests[owner] = {digest for (digest,) in self._rows.db.run(query, self._rows.scope, owner)}
        return self._digests[owner]


def _written(step: Record) -> dict[str, set[str]]:
    """Return the lines that a step added to each file: by its diffs if it has any, and else by its arguments."""
    written = defaultdict[str, set[str]](set)
    for change in step.get("changed") or step.get("reported", ()):
        written[change["path"]] |= _marked(change.get("diff", ""), "+") - _marked(change.get("diff", ""), "-")
    if written:
        return written
    texts = list(_texts(step.get("args", {})))
    if path := _edited_file(step):
        old = [step.get("file_before", ""), *_old_texts(step["args"])]
        return {path: _lines(text for _, text in texts if text != path) - _lines(old)}
    for _, text in texts:
        for line in text.split("\n"):
            if header := _PATCH_FILE.match(line):
                path = header[1]
            elif path and line.startswith("+"):
                written[path].add(line[1:])
        for target in _REDIRECTED_TO.findall(text):
            quoted = ("".join(found).replace("\\n", "\n") for found in _SHELL_TEXT.findall(text))
            written[target] |= _lines([text, *quoted])
    return written


def _old_texts(args: dict[str, Any]) -> list[str]:
    return [text for name, text in _texts(args) if name.startswith("old")]


def _values_in(line: str) -> set[str]:
    """Return the words of a line that may be what made it private: its last, and long ones after its first."""
    words = re.findall(r"\w+", line)
    return {word for word in words[1:] if len(word) >= _LONG_WORD} | {
        w for w in words[-1:] if len(w) >= _FEWEST_LETTERS
    }


def _changes(step: Record) -> list[FileChange]:
    return [*step.get("outside", ()), *step.get("changed", ()), *step.get("reported", ())]


def _edited_file(step: Record) -> str:
    args = step.get("args", {})
    return next((path for name, path in args.items() if _names_a_file(name) and isinstance(path, str)), "")


def _names_a_file(argument: str) -> bool:
    return argument.lower().endswith(("path", "file", "filename"))


def _absolute(path: str, step: Record) -> str:
    path = path.replace("\\", "/")
    has_diff = any(change["path"] == path for change in _changes(step))
    folder = (step["snapshot"]["folder"] if "snapshot" in step else step.get("root")) if has_diff else None
    base = "" if _is_absolute(path) else folder or step.get("cwd", "")
    return posixpath.normpath(posixpath.join(base.replace("\\", "/"), path))


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def _marked(diff: str, mark: str) -> set[str]:
    return {line[1:].strip() for line in diff.split("\n") if line.startswith(mark)}


def _lines(texts: Iterable[str]) -> set[str]:
    return {line.strip() for text in texts for line in text.split("\n")}


def _texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _texts(item, key)


def _with_texts(value: Any, edit: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: item if _names_a_file(name) else _with_texts(item, edit) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, edit) for item in value]
    return edit(value) if isinstance(value, str) else value
