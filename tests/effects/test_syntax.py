"""Whole files, read with tree-sitter."""

import pytest

from graphmem import Memory
from graphmem.effects.code.change_kinds import change_kinds
from graphmem.effects.code.parsing import LARGEST_FILE, breaks_syntax, parses
from graphmem.effects.code.symbols import parse_source
from graphmem.effects.rules import load_rules
from graphmem.errors import BadInput

# In each, `total(items, rate)` calls `fee`, which is imported.
SOURCES = {
    "a.py": ("from shop import (\n  fee,  # why\n)\nclass Cart:\n  @cached\n  def total(items, rate: int = 1):\n"
             "    local = 1\n    return fee(local)\n", "Cart.total", (5, 8), ("shop", "fee", 2)),
    "a.js": ("import {\n  fee,\n} from './shop'\nexport const total = (items, rate = 1) => {\n  return fee(1)\n}\n",
             "total", (4, 6), ("./shop", "fee", 2)),
    "a.ts": ("import {fee} from './shop'\nclass Cart {\n  total(items: A[], rate?: number): void {\n    fee(1)\n  }\n}",
             "Cart.total", (3, 5), ("./shop", "fee", 1)),
    "a.tsx": ("import {fee} from './shop'\nfunction total(items: A[], rate: B) {\n  return <b>{fee(1)}</b>\n}",
              "total", (2, 4), ("./shop", "fee", 1)),
    "a.go": ('package a\nimport (\n\t"x/shop"\n)\nfunc (c *Cart) total(items, rate int) {\n\tshop.fee(1)\n}',
             "Cart.total", (5, 7), ("x/shop", "", 3)),
    "a.rs": ("use crate::{\n  shop::fee,\n};\nimpl Cart {\n  #[inline]\n  fn total(items: A, mut rate: u8) {\n"
             "    assert!(fee(1));\n  }\n}", "Cart.total", (5, 8), ("crate::shop", "fee", 2)),
    "a.c": ('#include "shop.h"\nint *total(char *items, int rate) {\n  int local = 1;\n  return fee(local);\n}',
            "total", (2, 5), ("shop.h", "", 1)),
    "a.cpp": ("#include <shop.h>\nint Cart::total(A &items, int rate = 1) {\n  return shop::fee(1);\n}",
              "Cart.total", (2, 4), ("shop.h", "", 1)),
    "A.java": ("import static x.Shop.fee;\nclass Cart {\n  int total(A items, int... rate) {\n    fee(1);\n  }\n}",
               "Cart.total", (3, 5), ("x.Shop", "fee", 1)),
    "a.rb": ("require 'shop'\nclass Cart\n  def total(items, rate: 1)\n    Shop.fee(1)\n  end\nend",
             "Cart.total", (3, 5), ("shop", "", 1)),
    "run": ("#!/bin/bash\n. ./shop.sh\ntotal() {\n  fee 1\n}\n", "total", (3, 5), ("./shop.sh", "", 2)),
}  # fmt: skip


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_definitions_references_and_imports(path, saved):
    text, qualified_name, lines, imported = SOURCES[path]
    source = parse_source(path, saved(text))
    (call,) = [found for found in source.references if found.called and found.name == "fee"]
    total = source.definition_at(call.line)
    assert (total.qualified_name, (total.first_line, total.last_line)) == (qualified_name, lines)
    assert total.parameters == (() if path == "run" else ("items", "rate"))
    assert [(found.module, found.name, found.line) for found in source.imports] == [imported]
    assert not {"total", "why"} & {found.name for found in source.references}
    assert "local" not in {found.name for found in source.definitions}
    assert parses(path, saved(text)) and breaks_syntax(path, text, text + "\n) }")
    assert change_kinds(path, text, saved(text) + "\n\n") == {"layout"}
    assert change_kinds(path, text, text.replace("fee(", "tax(").replace("fee 1", "fee 2")) == {"code"}


@pytest.mark.parametrize(
    ("path", "before", "after", "kinds"),
    [
        ("a.py", "f(a, 'b')", 'f(\n    a,\n    "b",\n)', "layout"),
        ("a.py", "from a import b, c", "from a import (\n b,\n c,\n)", "layout"),
        ("a.py", "x = a + \\\n b", "x = (a\n + b)", "layout"),
        ("a.py", "x = 1", "x = 1  # noqa", "comment"),
        ("a.py", '# a\n"""Teh."""\nx = 1', '# a\n"""The."""\nx = 1', "docstring"),
        ("a.py", "def f():\n  # a\n  return 1", 'def f():\n  # a\n  """One."""\n  return 1', "docstring"),
        ("a.py", "def f(a, b=1):\n  c = 1", "def f(a: A, b: B = 1) -> C:\n  c: int = 1", "annotation"),
        ("a.py", "class A:\n  b: int = 1", "class A:\n  b: str = 1", "field"),
        ("a.py", "class A:\n  b: int", "class A:\n  b: int\n  c: int", "field"),
        ("a.py", "x = 1", "x = 2  # two", "code comment"),
        ("a.py", "if a:\n  b\n  c", "if a:\n  b\nc", "code"),
        ("a.py", "if a:\n  b\n  c", "if a:\n  b\n    c", "code"),
        ("a.py", "(a + b) * c", "a + b * c", "code"),
        ("a.py", "x = (a,)", "x = (a)", "code"),
        ("a.py", "x[a,]", "x[a]", "code"),
        ("a.py", "x = 'a\\n b'", "x = 'a\\n  b'", "code"),
        ("a.py", "x = '# a'", "x = '# b'", "code"),
        ("a.py", "x = 'a'", "x = b'a'", "code"),
        ("a.py", "x = f'{a:>3}'", "x = f'{a:>4}'", "code"),
        ("a.py", "def f():\n  'a'", "def f():\n  f'{g()}'", "code docstring"),
        ("a.js", "f('a', b)", 'f(\n"a",\nb,\n);', "layout"),
        ("a.js", "function f() { return a }", "function f() { return\n a }", "code"),
        ("a.js", "x = `a ${b}`", "x = `a  ${b}`", "code"),
        ("a.js", "for (a;;) {}", "for (;a;) {}", "code"),
        ("a.ts", "function f(a) {}", "export type A = 1\nfunction f(a: A): void {}", "annotation"),
        ("a.go", "package a\n// a\nvar b int", "package a\n// b\nvar b int", "comment"),
        ("a.go", "//go:build a\npackage a", "//go:build b\npackage a", "code"),
        ("a.go", "package a\nvar b int", "package a\nvar b int8", "code"),
        ("a.rs", "/// a\nfn f() {}", "/// b\nfn f() {}", "docstring"),
        ("a.rs", "fn f() -> u8 { g() }", "fn f() -> u8 { g(); }", "code"),
        ("a.c", "int f(){return 1;}", "int f() {\n  return 1; /* one */\n}", "comment"),
        ("A.java", "class A { void f() {} }", "class A { @Test void f() {} }", "code"),
        ("a.rb", "x = 1", "# frozen_string_literal: true\nx = 1", "code"),
        ("a.sh", "a b", "a\nb", "code"),
        ("a.sh", 'a "$b $c"', 'a "$b  $c"', "code"),
        ("a.sh", "cat <<E\n# a\nE", "cat <<E\n# b\nE", "code"),
    ],
)
def test_kinds_of_change(path, before, after, kinds):
    assert change_kinds(path, before, after) == change_kinds(path, after, before) == set(kinds.split())


@pytest.mark.parametrize("text", ["def f():\n", "if a:\n  b\n    c\n", "f(a=1, 2)\n"])
def test_python_that_only_the_interpreter_rejects(text):
    assert parses("a.py", text) is False


def test_a_file_with_an_error_gives_its_sound_parts():
    source = parse_source("a.py", "import os\ndef good():\n  pass\ndef bad(:\n")
    assert "good" in {found.name for found in source.definitions} and source.imports[0].module == "os"


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.txt", "x"), ("a.py", "x\n" * LARGEST_FILE), ("a.js", "/* " * 100_000)],
    ids=["no grammar", "too large", "too slow"],
)
def test_what_cannot_be_parsed_is_unknown(path, text):
    assert (parse_source(path, text), parses(path, text), change_kinds(path, text, "")) == (None, None, None)


def test_deep_nesting_needs_no_recursion():
    text = "x = " + "[" * 3000 + "a" + "]" * 3000
    assert change_kinds("a.js", text, text.replace("a", "b")) == {"code"}


@pytest.mark.parametrize(
    ("file", "text", "imported"),
    [
        ("app.py", "from shop import (\n    cart,\n    fees as f,  # why\n)\n", "shop/fees.py"),
        ("app.py", "from shop import cart, \\\n    fees\n", "shop/fees.py"),
        ("src/app.rs", "use crate::{\n    cart,\n    shop::{fees, tax},\n};\n", "src/shop/fees.rs"),
        ("app.go", 'package app\nimport ("testing"; "example.com/shop")\n', "shop/fees.go"),
    ],
)
def test_a_wrapped_import_is_a_dependency(tmp_path, file, text, imported):
    with Memory(tmp_path) as memory:
        for path, content in (imported, "\n"), (file, text):
            memory.session("s").record("write_file", {"path": path, "content": content}, "ok")
        query = "MATCH (a:Resource {name: $file})-[:DEPENDS_ON*1..2]->(b:Resource) RETURN b.name AS name"
        assert imported in {row["name"] for row in memory.cypher(query, file=file)}


def test_a_pack_adds_files_to_a_grammar_but_imports_nothing_else(tmp_path):
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    (tmp_path / "a/mine.toml").write_text('[grammars.python]\nfiles = ["*.bzl"]')
    assert parses("rules.bzl", "x = 1", load_rules(tmp_path / "a"))
    (tmp_path / "b/mine.toml").write_text('[grammars.mine]\nmodule = "os"')
    with pytest.raises(BadInput, match=r"mine\.toml: grammars\.mine\.module"):
        load_rules(tmp_path / "b")
