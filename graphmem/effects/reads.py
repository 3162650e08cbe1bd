"""Turns printed text back into lines of files."""

import re

from graphmem.effects import patches
from graphmem.effects.output import Output
from graphmem.effects.paths import is_glob, resolve
from graphmem.effects.shell.simple_command import Command
from graphmem.effects.words import split_lines
from graphmem.model.effect import Operation, Saw

_NUMBERED = re.compile(r" *(\d{1,6})(?:[\t→|:]|$)")
_HEADER = re.compile(r"^==> (.+) <==\n", re.M)
_PATH = r"[\w./@~+\[\]-]{0,300}?(?:\.\w{1,10}|file)"
_HIT = re.compile(rf"({_PATH})(?::(\d+):|-(\d+)-|:)(.*)")
_LISTED = re.compile(_PATH)
_MOST_LISTED = 500
_LONGEST_HIT = 2000
_MOST_SHOWN = 5_000_000  # characters
_MOST_UNNUMBERED = 4  # lines that a tool puts around a numbered listing

Window = tuple[int, int | None]  # the first line, and at most how many


def file_read(path: str, output: Output, partial: bool) -> Saw:
    """Return what a reading tool showed, with or without numbers before the lines."""
    wrapped = output.json.get("content") if isinstance(output.json, dict) and not path.endswith("json") else None
    lines = split_lines(wrapped if isinstance(wrapped, str) else output.text)
    partial = partial or output.truncated
    if numbered := _numbered(lines):
        return Saw(path, numbered, whole=not partial and 1 in numbered and len(numbered) == max(numbered))
    return Saw(path, unplaced=lines) if partial else Saw(path, dict(enumerate(lines, 1)), whole=True)


def snippet(path: str, output: Output) -> list[Operation]:
    """Return the numbered lines that some editors print after an edit."""
    numbered = _numbered(split_lines(output.text))
    return [Saw(path, numbered)] if numbered else []


def search_hits(output: Output, folder: str, only_file: str | None = None) -> list[Operation]:
    """Return the lines of files that output in the style of grep shows, and the files that it only names."""
    seen: dict[str, Saw] = {}
    for line in split_lines(output.text)[:_MOST_LISTED]:
        if hit := _HIT.fullmatch(line[:_LONGEST_HIT]):
            path, number, text = resolve(folder, hit[1]), hit[2] or hit[3], hit[4]
        elif only_file and (hit := re.fullmatch(r"(\d{1,9})[:-](.*)", line)):
            path, number, text = only_file, hit[1], hit[2]
        elif _LISTED.fullmatch(line):
            path, number, text = resolve(folder, line), None, ""
        else:
            continue
        saw = seen.setdefault(path, Saw(path))
        if number:
            saw.numbered[int(number)] = text
        elif text:
            saw.unplaced.append(text)
    return list(seen.values())


def shell_reads(pipeline: list[Command], output: Output, alone: bool, shown: int) -> list[Operation]:
    """Return what a pipeline showed. If it did not print `alone`, the output cannot be matched line for line.

    `shown` is how many files the step printed in all. Each may be given every line of the output.
    """
    first = pipeline[0]
    starts_with_pattern = first.rule.parser == "sed" or first.rule.does == "search"
    files = first.files()[1:] if starts_with_pattern else first.files()
    one_file = len(files) == 1 and not is_glob(files[0])
    if first.rule.parser == "diff":
        return patches.shown(output.text, first.folder) if alone and not first.operands and not first.flags else []
    if first.rule.does != "show":
        return search_hits(output, first.folder, files[0] if alone and one_file else None)
    _, *headed = _HEADER.split(output.text)
    parts = {first.path(name): text.removesuffix("\n\n") for name, text in zip(headed[::2], headed[1::2], strict=True)}
    if len(output.text) * (1 if alone and parts else shown) > _MOST_SHOWN:
        return [Saw(path) for path in files]
    can_be_placed = alone and not output.truncated and (parts or one_file)
    window = window_of(pipeline) if can_be_placed else None
    texts = parts or dict.fromkeys(files, output.text)
    return [_placed(path, split_lines(text), window) for path, text in texts.items()]


def _placed(path: str, lines: list[str], window: Window | None) -> Saw:
    if window is None:
        return Saw(path, unplaced=lines)
    start, most = window
    whole = start == 1 and (most is None or len(lines) < most)
    return Saw(path, _numbered(lines) or dict(enumerate(lines, start)), whole=whole)


def window_of(pipeline: list[Command]) -> Window | None:
    """Return the first line that a pipeline lets through, and at most how many. None if it filters in any other way."""
    start, most = 1, None
    for command in pipeline:
        count = "".join(command.values("-n") or [flag.lstrip("-n") for flag, _ in command.flags]) or "10"
        span = re.fullmatch(r"(\d{1,9})(?:,(\d{1,9}))?p", command.operands[0] if command.operands else "")
        match command.rule.parser:
            case None if command.rule.does == "show" and not command.says("marking"):
                pass
            case "head" if re.fullmatch(r"\d{1,9}", count):
                most = min(most or int(count), int(count))
            case "tail" if re.fullmatch(r"\+\d{1,9}", count):
                start += int(count) - 1
            case "sed" if span:
                start, most = start + int(span[1]) - 1, int(span[2] or span[1]) - int(span[1]) + 1
            case _:
                return None
    return start, most


def _numbered(lines: list[str]) -> dict[int, str]:
    """Return the lines by number, if nearly all of them carry consecutive numbers."""
    numbered = {int(match[1]): line[match.end() :] for line in lines if (match := _NUMBERED.match(line))}
    consecutive = numbered and max(numbered) - min(numbered) == len(numbered) - 1 and 0 not in numbered
    return numbered if consecutive and len(numbered) >= max(len(lines) - _MOST_UNNUMBERED, len(lines) / 2) else {}
