"""A step that a fuzzer or a confused model wrote has effects that can be stored, and of a size like its own."""

import pytest
from pydantic import TypeAdapter

from graphmem.effects.extract import effects_of
from graphmem.effects.rules import load_rules
from graphmem.effects.shell import sed
from graphmem.effects.shell.grammar import statements_of
from graphmem.model.effect import Alter, Effects, Saw, Write
from graphmem.world.file_text import Line, rewritten

EFFECTS = TypeAdapter(Effects)
FIRST = Write("first", "1\n")


def effects(tool, observation="", **args):
    return effects_of({"tool": tool, "args": args, "observation": observation}, load_rules())


EXPLOSIONS = {
    "doubled variable": "a=xx; " + "a=$a$a; " * 60,
    "nested loops": "for a in 1 2 3 4 5 6 7 8 9; do " * 15 + "b=1; " + "done; " * 15,
    "braces": "touch a" + ("{" + "a," * 1000 + "}") * 3,
    "printf": f"printf '{'x' * 50_000}%s' {'a ' * 2000} > b",
    "operands": "chmod 644 " + "a " * 5000,
    "find": f"find {'a ' * 2000} -exec echo {'{} ' * 2000} + > b",
    "long program on many files": f"sed -i '{'s/abcdefghijklmnop/b/;' * 400}' {' '.join(map(str, range(900)))}",
    "long folder": f"cd {'a' * 100_000}; rm {'a ' * 900}",
    "unquoted tags": "echo " + "<x> " * 25_000,
    "redirections": "a" + " >\\" * 30_000,
    "open arrays": "a=(" * 30_000,
    "open pipeline": "a | " * 25_000,
    "doubled string": "python -c \"s = 'xx'\n" + "s += s\n" * 60 + "open('b', 'w').write(s)\"",
    "nested python loops": 'python -c "\n'
    + "".join(f"{' ' * depth}for a in {[1] * 20}:\n" for depth in range(15))
    + f"{' ' * 15}open('b', 'w').write('a')\"",
}


@pytest.mark.parametrize("command", EXPLOSIONS.values(), ids=EXPLOSIONS)
def test_a_command_that_asks_for_endless_work_keeps_what_came_before_it(command):
    found = effects("bash", command=f"echo 1 > first\n{command}")
    assert found.operations[0] == FIRST
    assert len(EFFECTS.dump_json(found)) < 6_000_000


@pytest.mark.parametrize("name", ["unquoted tags", "redirections", "open arrays", "open pipeline"])
def test_syntax_that_is_slow_to_parse_is_cut_short(name):
    assert [node.text for node in statements_of(f"ls\n{EXPLOSIONS[name]}\npwd")] == [b"ls"]


def test_a_here_document_that_is_cut_short_writes_nothing():
    command = "echo 1 > first\ncat > a <<EOF\n" + "$a $b\n" * 10_000 + "EOF"
    assert effects("bash", command=command).operations == [FIRST]


@pytest.mark.parametrize("marker", ["EOF", "'EOF'"])
def test_a_long_here_document_is_read_whole(marker):
    text = "| <x> | é ( |\n" * 50_000
    assert effects("bash", command=f"cat > a <<{marker}\n{text}EOF").operations == [Write("a", text)]


def test_a_long_output_is_not_kept_once_for_each_file_shown():
    found = effects("bash", "line\n" * 100_000, command="; ".join(f"cat {n}.txt" for n in range(100)))
    assert found.operations == [Saw(f"{n}.txt") for n in range(100)]


@pytest.mark.parametrize(
    ("tool", "observation", "args"),
    [
        ("python", "", {"code": r"open('a', 'w').write('\ud800')"}),
        ("exec", "", {"input": r'tools.exec_command({cmd: "echo \ud800 > a"})'}),
        ("get_order", r'{"id": "ORD-1", "note": "\ud800"}', {"id": "ORD-1"}),
        ("Read", r'{"content": "\ud800"}', {"path": "a.txt"}),
        ("get_order", "[" * 600 + "]" * 600, {"id": "ORD-1"}),
        *(("bash", "a\n", {"command": f"{show} a"}) for show in ("head -n ²", "tail -n +²", f"sed -n {'9' * 5000}p")),
        ("apply_patch", "", {"patch": f"--- a/a\n+++ b/a\n@@ -{'9' * 5000} +1 @@\n-a\n+b\n"}),
    ],
    ids=range(9),
)
def test_escapes_nesting_and_odd_numbers_give_effects_that_can_be_stored(tool, observation, args):
    found = effects(tool, observation, **args)
    assert found.operations
    assert EFFECTS.validate_json(EFFECTS.dump_json(found)) == found


PROGRAMS = {
    "doubling": "s/.*/&&/;" * 60,
    "repeats": "s/((a{999}){999}){999}/b/",
    "nested groups": f"s/{'(' * 900}a{')' * 900}/b/",
    "nested blocks": "{" * 2000,
    "long address": "9" * 5000 + "d",
    "long count": "s/a/b/" + "9" * 30,
    "clashing flags": "s/(?a)(?u)a/b/",
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_sed_gives_up_on_a_program_out_of_all_proportion(program):
    with pytest.raises(sed.Unsupported):
        sed.run(sed.parse(program, "extended"), ["aaaa"], "extended")


def test_a_script_whose_pattern_is_unsafe_to_compile_is_not_followed():
    code = "open('a', 'w').write(re.sub('((a{999}){999}){999}', 'b', open('a').read()))"
    assert isinstance(effects("python", code=code).operations[0], Alter)


def test_a_broken_statement_keeps_the_changes_before_it():
    found = effects("bash", command="sqlite3 a.db 'create table a (b); update a set = 1'")
    assert found.operations[0].name == "table:a"


def test_a_patch_of_thousands_of_hunks_is_one_change():
    patch = "*** Begin Patch\n*** Add File: first\n+1\n*** Update File: a\n" + "@@\n-a\n+b\n" * 5000
    assert effects("apply_patch", patch=patch).operations == [FIRST, Alter("a", "patched")]


def test_a_long_file_that_is_changed_throughout_keeps_its_origins():
    old = [Line(f"key{number} = 1", (1,)) for number in range(10_000)]
    new = [Line(f"key{number} = {1 + number % 2}") for number in range(10_000)]
    lines, hunks = rewritten(old, new, author=2)
    assert [line.origins for line in lines] == [(1,), (1, 2)] * 5000
    assert [hunk.line for hunk in hunks] == list(range(2, 10_001, 2))
