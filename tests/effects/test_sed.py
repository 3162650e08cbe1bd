"""The stream editors on paper, against the real ones."""

import shutil
import subprocess

import pytest

from graphmem.effects.shell import sed

TEXT = "[db]\nsize = 24\nhost = a.b (x)\n\n[web]\nsize = 2 2 2\nend\n"
FLAGS = {"basic": ["sed", "-e"], "extended": ["sed", "-Ee"], "perl": ["perl", "-pe"], "perl-slurp": ["perl", "-0pe"]}
PROGRAMS = {
    "basic": [
        "s/2/9/", "s/2/9/g", "s/2/9/2", "s/2/9/2g", "s/SIZE/n/I", r"s/\(size\) = \(.*\)/\2 = \1/", "s/(x)/[&]/",
        "s|a.b|c/d|", "s/[[:digit:]]\\+/N/", "2d", "2,4d", "$d", "3,$d", "/db/,+1d", "/size/!d", "0,/size/s/size/n/",
        "/web/,/end/{s/2/3/;/end/d}", "2a new", "1i\\\ntop", "/host/c gone", "2,3c gone", r"s/ = /\n/",
    ],
    "extended": [r"s/(size) = ([0-9]+)/\1=\2\2/", "s/db|web/x/", r"s/\(x\)//", "/^$/d"],
    "perl": [r"s/(\d+)/<$1>/g", "s{a.b}{c}", r"s/^end\n//", r"s/\Q(x)\E/$&!/"],
    "perl-slurp": [r"s/24\nhost/1/", r"s/\[web\].*end/x/s", "s/^size/n/mg"],
}  # fmt: skip


@pytest.mark.parametrize(("dialect", "program"), [(name, one) for name, many in PROGRAMS.items() for one in many])
def test_a_program_does_what_the_real_editor_does(dialect, program):
    editor = FLAGS[dialect][0]
    if not shutil.which(editor) or subprocess.run([editor, "--version"], capture_output=True).returncode:
        pytest.skip(f"needs {editor}, and of sed the GNU one")
    real = subprocess.run([*FLAGS[dialect], program], input=TEXT, capture_output=True, text=True, check=True).stdout
    assert real != TEXT
    assert sed.run(sed.parse(program, dialect), TEXT.splitlines(), dialect) == real.splitlines()


@pytest.mark.parametrize("program", ["y/a/b/", "N;d", "s/a/b/p", "s/a/b/e", r"s/a/\U&/", "s/a/b"])
def test_what_is_not_understood_is_not_guessed(program):
    with pytest.raises(sed.Unsupported):
        sed.parse(program, "basic")


def test_lines_never_shown_keep_their_places():
    assert sed.run(sed.parse("2d;s/a/b/", "basic"), [None, None, "a"], "basic") == [None, "b"]
