"""Each language pack finds a definition and a reference."""

import pytest

from graphmem.effects.code.outline import outline
from graphmem.effects.code.references import import_statements, imports_by_line, mentions
from graphmem.effects.rules import Language, load_rules

FILES = {  # a line that defines `size`, a line that refers to something, and what that is
    "a.py": ("def size():", "from shop.db import pool", "module shop/db/pool"),
    "a.ts": ("export function size() {", "import x from './shop/db'", "module shop/db"),
    "a.go": ("func (p *Pool) size() int {", '\t"example.com/shop/db"', "glob db/*"),
    "a.rs": ("pub fn size() {", "use crate::shop::db;", "module shop/db"),
    "a.c": ("static int size(void) {", '#include "db.h"', "module db.h"),
    "A.java": ("public int size() {", "import shop.Pool;", "module shop/Pool"),
    "a.rb": ("def self.size", "require_relative 'shop/db'", "module shop/db"),
    "a.pm": ("sub size {", "use Shop::Db;", "module Shop/Db"),
    "a.sh": ("size() {", ". ./lib/db.sh", "path lib/db.sh"),
    "a.sql": ("create view size as", "join Orders o", "exact table:orders"),
    "a.lua": ("local function size()", 'q("SELECT 1 FROM orders")', "exact table:orders"),
    "Makefile": ("size: a.o", "\tpytest", "glob test_*.py"),
    "a.yml": ("size:", "extends: base.yml", "path base.yml"),
    "a.toml": ("[size]", 'base = "b.toml"', "path b.toml"),
    "a.json": ('"size": 1,', '"extends": "./b.json"', "path b.json"),
    "a.ini": ("size = 1", "include = b.ini", "path b.ini"),
    ".env": ("size=1", "CONF=b.ini", "path b.ini"),
    "Dockerfile": (None, "COPY app.py .", "path app.py"),
    "a.hbs": (None, "{{> parts/head}}", "module parts/head"),
}


@pytest.mark.parametrize("file", FILES)
def test_a_language(file):
    rules, (definition, reference, target) = load_rules(), FILES[file]
    language = rules.language_of(file)
    blocks = outline([definition or reference], rules.languages[language]).blocks
    assert [block.title for block in blocks[1:]] == (["size"] if definition else [])
    assert target in map(str, mentions(reference, language, rules))


@pytest.mark.parametrize(("line", "language"), [("# see a.ini", "python"), ("see a.ini", "prose"), ("a.ini", "ignore")])
def test_some_lines_refer_to_nothing(line, language):
    assert mentions(line, language, load_rules()) == ()


@pytest.mark.parametrize(
    ("line", "language", "paths"),
    [
        ("total = cart.total(order.items())", "python", []),
        ("log.warn('see rates.dat')", "python", ["rates.dat"]),
        ("COPY t FROM rates.parquet", "python", ["rates.parquet"]),  # in a string of several lines
        ("//go:embed schema.graphql", "go", ["go", "schema.graphql"]),
    ],
)
def test_code_may_name_a_file_anywhere_but_in_a_call(line, language, paths):
    assert [target for form, target in mentions(line, language, load_rules()) if form == "path"] == paths


@pytest.mark.parametrize(
    ("file", "text", "module"),
    [
        ("bin/check", "#!/usr/bin/env python\nfrom shop import (\n  fees,\n)", "shop/fees"),
        ("a.py", "try: import fees\nexcept ImportError: pass", "fees"),
        ("a.py", "if X: from shop import fees", "shop/fees"),
        ("a.py", "\ufeffimport fees", "fees"),
        ("a.py", "from .import fees", "fees"),
        ("a.py", "from shop \\\n  import fees", "shop/fees"),
        ("a.py", '"""Usage: import it\n"""\nfrom shop import (  # a (note\n  fees)', "shop/fees"),
        ("a.rs", "#[cfg(unix)] use crate::shop::{\n  fees,\n};", "shop/fees"),
        ("a.rb", 'autoload(:Fees, "fees")', "fees"),
        ("a.js", "const fees = require(\n  './fees'\n)", "fees"),
    ],
)
@pytest.mark.parametrize("has_openers", [True, False])
def test_the_parser_finds_the_imports_that_no_line_shows(file, text, module, has_openers):
    rules, lines = load_rules(), text.split("\n")
    language = rules.languages[rules.language_of(file, lines[0])]
    statements = import_statements(lines, language if has_openers else Language(imports=["as in a user's pack"]))
    found = imports_by_line(file, statements, language, rules)
    assert f"module {module}" in {str(mention) for mentioned in found.values() for mention in mentioned}
