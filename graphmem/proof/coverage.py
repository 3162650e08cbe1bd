"""What a run used: the files that it opened, in any language, and the lines that Python and Node executed."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

_TRACER = Path(__file__).with_name("tracer") / "sitecustomize.py"
_LENGTH_SLACK = 2  # V8 counts a script's length with or without a byte order mark


@dataclass(frozen=True)
class Coverage:
    """Paths are from the top of the project."""

    opened: frozenset[str] | None = None
    """None where the file system does not note when a file is read."""
    executed: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """For each file that was loaded, the lines that ran inside its functions."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """Those files as they were in the run."""


def tracing_variables(reports: Path, folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that make Python and Node write reports on the project at `folder`. Nothing is installed."""
    (tracer := reports / "python").mkdir(parents=True)
    shutil.copy(_TRACER, tracer)
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(tracer), environment.get("PYTHONPATH")])),
        "GRAPHMEM_TRACED_PROJECT": folder,
        "GRAPHMEM_TRACE_REPORTS": str(reports),
        "NODE_V8_COVERAGE": str(reports),
    }


def executed_lines(reports: Path, folder: str, copy: Path) -> dict[str, frozenset[int]]:
    """Read the reports of a run that saw the `copy` at the path `folder`."""
    found: dict[str, set[int]] = defaultdict(set)
    for file in reports.glob("*.json"):
        with suppress(ValueError, KeyError, TypeError):  # cut short, if the process was killed
            report = json.loads(file.read_bytes())
            for name, lines in report.items() if file.name.startswith("python-") else _v8_lines(report, folder, copy):
                if Path(name).is_relative_to(folder):
                    found[Path(name).relative_to(folder).as_posix()].update(lines)
    return {path: frozenset(lines) for path, lines in found.items()}


def _v8_lines(report: dict[str, Any], folder: str, copy: Path) -> Iterator[tuple[str, list[int]]]:
    """V8 gives nested ranges of UTF-16 units, each with how often it ran. The innermost range decides."""
    for script in report["result"]:
        file = Path(url2pathname(urlparse(script["url"]).path))
        if not file.is_relative_to(folder) or "node_modules" in file.relative_to(folder).parts:
            continue
        with suppress(OSError):
            text = (copy / file.relative_to(folder)).read_bytes().decode(errors="replace")
            lengths = [len(line.encode("utf-16-le")) // 2 + 1 for line in text.split("\n")]
            ranges = [part for function in script["functions"] for part in function["ranges"]]
            size = max(part["endOffset"] for part in ranges)
            if abs(size - sum(lengths)) > _LENGTH_SLACK:
                continue  # it ran a transpiled text, whose offsets say nothing of this one
            ran = bytearray(size)
            inner = [part for function in script["functions"][1:] for part in function["ranges"]]  # less the module
            for part in sorted(inner, key=lambda part: part["startOffset"] - part["endOffset"]):
                start, end = part["startOffset"], part["endOffset"]
                ran[start:end] = bytes([part["count"] > 0]) * (end - start)
            lines, offset = [], 0
            for number, (line, length) in enumerate(zip(text.split("\n"), lengths, strict=True), 1):
                first = offset + len(line) - len(line.lstrip())
                if ran[first : first + 1] == b"\1":
                    lines.append(number)
                offset += length
            yield str(file), lines
