"""A class's name has one meaning in the whole package."""

import ast
from collections import defaultdict
from pathlib import Path

import graphmem


def test_no_class_name_is_defined_twice():
    package, files_by_name = Path(graphmem.__file__).parent, defaultdict(list)
    for file in package.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                files_by_name[node.name].append(file.relative_to(package).as_posix())
    assert {name: files for name, files in files_by_name.items() if files[1:]} == {}
