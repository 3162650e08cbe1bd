"""Finds the transcripts that coding agents keep on this machine."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from graphmem.formats.content import dig, element, text_of
from graphmem.formats.source import Value, values

_LINES_SEARCHED = 100
_FOLDER_NAME_KEPT = 200  # Claude Code cuts a longer name here, and adds a hash


class FoundTranscript(NamedTuple):
    """A transcript. Import it with its `cwd` and `project`, which are set only where it cannot say where it ran."""

    host: str
    path: Path
    cwd: str | None = None
    project: str | None = None  # when all that is known is that it belongs with some others


def discover(folder: Path | None = None) -> list[FoundTranscript]:
    """The transcripts of sessions begun in a folder, under it, or in its git worktrees. With no folder, all."""
    roots = None if folder is None else {folder.absolute(), folder.resolve(), *_worktrees(folder)}
    return [*_claude_code(roots), *_codex(roots), *_gemini_cli(roots)]


def _claude_code(roots: set[Path] | None) -> Iterator[FoundTranscript]:
    names = tuple(re.sub(r"[^A-Za-z0-9]", "-", str(root))[:_FOLDER_NAME_KEPT] for root in roots or ())
    for project in sorted(_home("CLAUDE_CONFIG_DIR", ".claude").glob("projects/*/")):
        if roots is None or project.name.startswith(names):
            for path in sorted([*project.glob("*.jsonl"), *project.glob("*/subagents/**/agent-*.jsonl")]):
                # The name only narrows the search: /a/b-c and /a/b/c share one.
                if roots is None or (_is_under(cwd, roots) if (cwd := _first_cwd(path)) else project.name in names):
                    yield FoundTranscript("claude-code", path)


def _codex(roots: set[Path] | None) -> Iterator[FoundTranscript]:
    home = _home("CODEX_HOME", ".codex")
    for path in sorted([*home.glob("sessions/**/rollout-*"), *home.glob("archived_sessions/**/rollout-*")]):
        if roots is None or _is_under(_first_cwd(path), roots):
            yield FoundTranscript("codex", path)


def _gemini_cli(roots: set[Path] | None) -> Iterator[FoundTranscript]:
    """A project's folder has a marker file that names it or, from older versions, is named by a hash of its path."""
    by_hash = {hashlib.sha256(os.fsencode(root)).hexdigest(): str(root) for root in roots or ()}
    for project in sorted(_home("GEMINI_CLI_HOME", "").glob(".gemini/tmp/*/")):
        cwd = _text(project / ".project_root") or by_hash.get(project.name)
        if roots is None or _is_under(cwd, roots):
            for path in sorted([*project.glob("chats/**/*.json"), *project.glob("chats/**/*.jsonl")]):
                yield FoundTranscript("gemini-cli", path, cwd, None if cwd else f"gemini-{project.name[:12]}")


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def _worktrees(folder: Path) -> list[Path]:
    """Each has a file in the main checkout that gives the path of its own `.git`."""
    links = folder.glob(".git/worktrees/*/gitdir")
    return [(link.parent / target).resolve().parent for link in links if (target := _text(link))]


def _first_cwd(transcript: Path) -> str | None:
    with closing(values(transcript)) as stream:
        for line in (value.data for value in islice(stream, _LINES_SEARCHED) if isinstance(value, Value)):
            # Early versions of Codex gave it only to the model.
            cwd = dig(line, "cwd") or dig(line, "payload", "cwd") or element(text_of(dig(line, "content")), "cwd")
            if isinstance(cwd, str):
                return cwd
    return None


def _is_under(cwd: str | None, roots: set[Path]) -> bool:
    return cwd is not None and any(Path(cwd).is_relative_to(root) for root in roots)


def _text(file: Path) -> str:
    with suppress(OSError, UnicodeError):
        return file.read_text(encoding="utf-8-sig").strip()
    return ""
