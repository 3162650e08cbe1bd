"""Each language pack finds a definition and a reference."""

import pytest

from graphmem.effects.code.outline import outline
from graphmem.effects.code.references import mentions
from graphmem.effects.rules import load_rules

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
