"""A copy, a restore or a build only carries a fault. Which earlier moves may have written it?"""

import json
import re
from collections import Counter
from pathlib import Path, PurePosixPath

from graphmem.effects import paths
from graphmem.effects.rules import Rules, first_match
from graphmem.effects.watched import Patterns
from graphmem.model.effect import Copy, Run
from graphmem.replay.history import History
from graphmem.replay.moves import Move
from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import LINK, Content
from graphmem.workspace.keeping import is_text, text_of

_DEPTH = 4  # a command names a recipe, which names a script, which names its settings
_MOST_READ = 200  # files
_MOSTLY = 0.6
_FOLDER = r"([\w-]++)(?!/[\w.-]+(?:[\s\"'`;)]|$))"  # any word that does not just lead up to one file's name


def built_files(history: History, rules: Rules, known: Patterns) -> set[str]:
    """Those that only programs changed, and that look made from others."""
    made = {path: move.files[path][1] for move in history.moves for path in _made(history, move)}
    return {
        path
        for path, content in made.items()
        if content and content.mode != LINK
        if not is_text(content.data)
        or not set(path.split("/")[:-1]).isdisjoint(rules.builds.folders)
        or any(first_match(known["generated"], line) for line in lines_of(content)[:3])
    }


def writers(history: History, move: Move) -> list[Move]:
    """The earlier moves that made the same change to some lines, here or in another file. The first comes first."""
    gone, come = _changed_lines(move)
    earlier = history.moves[: history.moves.index(move)]
    sources = set(move.copies.values())

    def is_echoed(other: Move) -> bool:
        its_gone, its_come = _changed_lines(other)
        edits_a_source = any(path in sources and all(other.files[path]) for path in other.files)
        return edits_a_source or bool(its_come & come or its_gone & gone)

    return list(filter(is_echoed, earlier))


def feeders(history: History, move: Move, built: set[str], root: Path) -> list[Move]:
    """The moves since the program last wrote these files, whose own files it may have read. The likeliest is first."""
    made, place = _made(history, move), history.moves.index(move)
    is_built = not built.isdisjoint(made)
    if not made or (not is_built and _is_spelt_out(move)):
        return []
    since = max((at + 1 for at, other in enumerate(history.moves[:place]) if _is_rerun(other, move)), default=0)
    is_filter = move.call and not is_built and _only_filters(history, move)
    program, words = move.call.line if move.call and is_filter else _program(history, move, root), _changed_words(move)
    mentioned, folders = _words_in(program), set(re.findall(_FOLDER, program))
    kinds = {(paths.parent(path), PurePosixPath(path).suffix) for path in made}

    def likelihood(other: Move) -> int:
        files = [
            path
            for path, (old, _) in other.files.items()
            if path not in made and not (old is None and path in _scripts(history, move))
        ]
        if is_filter:
            return any(paths.basename(path) in mentioned for path in files)
        if not is_built:  # a tool that rewrites many files of one kind reads each only to write it
            is_named = {path for path in files if paths.basename(path) in mentioned}
            files = [
                path
                for path in files
                if path in is_named or (paths.parent(path), PurePosixPath(path).suffix) not in kinds
            ]
        named = any(paths.basename(path) in mentioned or _stem(path) in mentioned for path in files)
        near = any(paths.basename(paths.parent(path)) in folders for path in files)
        echoed = bool(files) and bool(theirs := _changed_words(other)) and len(theirs & words) >= _MOSTLY * len(theirs)
        return 4 * named + 3 * echoed + 2 * near + (is_built and bool(files))

    scored = [(likelihood(other), other) for other in reversed(history.moves[since:place])]
    return [other for score, other in sorted(scored, key=lambda pair: -pair[0]) if score]


def unwatched_inputs(history: History, move: Move, root: Path, products: list[str]) -> list[str]:
    """Of the ignored files that were written meanwhile, those that the move's program names, and so may have read."""
    if not move.by_program or _is_spelt_out(move):
        return []
    mentioned = _words_in(_program(history, move, root))
    return [path for path in products if paths.basename(path) in mentioned]


def cannot_write(history: History, move: Move, root: Path, known: Patterns) -> bool:
    """It ran a script of the project's in which nothing could change a file."""
    if not (move.by_program and _scripts(history, move)):
        return False
    return not first_match(known["writes"] + known["mends"], _program(history, move, root))


def _made(history: History, move: Move) -> set[str]:
    """The files that it may have made from others. A link is not made, and nor is a copy of a watched file."""
    made = {path for path in move.derived - move.copies.keys() if not (new := move.files[path][1]) or new.mode != LINK}
    copied = [done.source for done in move.operations if isinstance(done, Copy)]
    if not made or not copied or any(isinstance(done, Run) for done in move.operations):
        return made
    files = {*history.watched, *history.end}
    are_watched = all(any(paths.ends_with(source, path) for path in files) for source in copied)
    return set() if are_watched else made


def _only_filters(history: History, move: Move) -> bool:
    """It gave the files to a program that is all on the command line, and so reads nothing that is not named there."""
    commands = move.call.commands if move.call else []
    given = {word.removeprefix("./") for command in commands for word in command.operands}
    unnamed = any(command.rule.reads or "-m" in command.words for command in commands)
    runs_more = unnamed or _scripts(history, move)
    return not runs_more and all(
        any(paths.ends_with(path, name) or name.endswith(f"/{path}") for name in given) for path in move.derived
    )


def _is_rerun(earlier: Move, move: Move) -> bool:
    return bool(earlier.call and move.call and earlier.call.line == move.call.line and earlier.derived >= move.derived)


def _scripts(history: History, move: Move) -> set[str]:
    run = [done.script for done in move.operations if isinstance(done, Run) and done.script]
    return {path for path in (*history.watched, *history.end) if any(paths.ends_with(name, path) for name in run)}


def _program(history: History, move: Move, root: Path) -> str:
    """The command, with the text of the files that it names, and of those that they name."""
    call, state = move.call, history.after(history.moves.index(move))
    text = " ".join([call.line, *(name for command in call.commands for name in command.rule.reads)]) if call else ""
    unread, read = {*history.watched, *state} - (move.derived - _scripts(history, move)), 0
    for _ in range(_DEPTH):
        words = _words_in(text)
        for path in sorted(path for path in unread if not words.isdisjoint({paths.basename(path), _stem(path)})):
            unread.remove(path)
            if (read := read + 1) <= _MOST_READ:
                text += "\n" + _text(state[path] if path in state else root / path)
    return text


def _text(source: Content | Path | None) -> str:
    if isinstance(source, Path):
        source = Content("", source.read_bytes()) if source.is_file() and source.stat().st_size < 10**6 else None
    return text_of(source.data) if source and is_text(source.data) else ""


def _stem(path: str) -> str:
    """By which an import would name the file. Nothing, if that is short enough to be in any text."""
    return stem if len(stem := paths.stem(path)) > 2 else ""


def _words_in(text: str) -> set[str]:
    return {*re.findall(r"[\w.-]*\w", text), *re.findall(r"[\w-]+", text)}


def _is_spelt_out(move: Move) -> bool:
    """The command itself says what to change, as a package manager's or a one-line script's does."""
    changed = _changed_words(move)
    said = (
        set(re.findall(r"\w+", json.dumps(move.call.args, ensure_ascii=False).replace("\\n", " ")))
        if move.call
        else set()
    )
    return bool(changed) and len(changed & said) >= _MOSTLY * len(changed)


def _changed_lines(move: Move) -> tuple[set[str], set[str]]:
    gone, come = set(), set()
    for pair in move.files.values():
        old, new = (Counter(map(str.strip, lines_of(side))) for side in pair)
        gone |= {line for line in old - new if any(map(str.isalnum, line))}
        come |= {line for line in new - old if any(map(str.isalnum, line))}
    return gone, come


def _changed_words(move: Move) -> set[str]:
    gone, come = (set(re.findall(r"\w+", " ".join(lines))) for lines in _changed_lines(move))
    return gone ^ come
