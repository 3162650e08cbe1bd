"""Finds the cells of one column in a table that is printed as text: CSV, Markdown, or a database client's output."""

import re
from collections.abc import Iterator

_CELLS = [re.compile(rf"(?:^|(?<=[{bar}]))[^{bar}]*") for bar in ("|│", "\t", ",", ";")]
_CELLS.append(re.compile(r"\S+(?: \S+)*"))  # aligned with spaces
_PADDING = " \t\r\"'`*"
_LONGEST_HEADING = 1000


def column_spans(text: str, heading: str, keywords: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the cells under each heading that matches the pattern, as far as rows have as many cells."""
    is_heading, has_keyword = re.compile(heading), re.compile("|".join(re.escape(word.lower()) for word in keywords))
    cell_pattern, width, columns, offset = _CELLS[0], 0, list[int](), 0
    for line in text.split("\n"):
        if columns and len(cells := list(cell_pattern.finditer(line))) == width:
            for cell in (cells[column] for column in columns):
                start = offset + cell.end() - len(cell[0].lstrip(_PADDING))
                yield start, start + len(cell[0].strip(_PADDING))
        elif not columns or any(map(str.isalnum, line)):  # a ruled line does not end a table
            columns = []
            for cell_pattern in _CELLS if len(line) < _LONGEST_HEADING and has_keyword.search(line.lower()) else ():
                names = [name.strip(_PADDING) for name in cell_pattern.findall(line)]
                if (width := len(names)) - names[1:].count("") > 1 and (
                    columns := [n for n in range(width) if is_heading.fullmatch(names[n])]
                ):
                    break
        offset += len(line) + 1
