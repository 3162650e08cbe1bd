"""No step, however odd, makes a memory unreadable."""

import pytest
from stories import Story, assert_blames, broken_service

ODD_VALUES = [None, "", 0, 1.5, True, [], [None, 3], {}, {"a": {"b": [1]}}, "\0", "\ud800", "ملف/名前 🙂", "..", "/"]
TOOLS = {
    "Bash": ["command"],
    "shell": ["command", "workdir"],
    "Read": ["file_path", "offset", "limit"],
    "Write": ["file_path", "content"],
    "Edit": ["file_path", "old_string", "new_string"],
    "MultiEdit": ["file_path", "edits"],
    "str_replace_editor": ["command", "path", "insert_line", "view_range"],
    "apply_patch": ["input"],
    "Grep": ["pattern", "path"],
    "run_sql": ["query"],
    "update_order": ["order_id", "status"],
}
COMMANDS = [
    *["echo 'open", 'echo "open > a', "echo $(", "cat <<EOF", "cat > a <<", "> a", "| |", "&&", "echo a >", "\\"],
    *["cp", "mv a", "rm", "cd", "cd -", "git", "git stash pop", "git revert", "git merge", "git checkout -b", "tee"],
    *["chmod", "export =", "pip install", "python -c", "bash -c", "sudo", "xargs", "env", "timeout", "make -C"],
    *["printf '%d %s %' x > a", r"printf '\x \u12 \777' > a", r"echo -e '\U99999999' > a", "head -n x a", "rm [z-a]*"],
    *[
        "sed -i",
        "sed -i 's/(/' a",
        r"sed -i -E 's/(/\9/' a",
        r"sed -i 's/x/\3/' a",
        "sed -i '0d;9,2d' a",
        "sed -n 0p a",
    ],
    *["perl -pi -e 's/(?<x/$9/' a", "mv a a", "cp -r . sub", "mv sub sub/inner", "ln -s a a", "cat ../../../../a"],
    *["python -c 'open(,'", "python -c \"open('a\0', 'w')\"", "sqlite3 a.db 'SELECT ((( FROM'", 'psql -c "\'"'],
    *[r"type C:\Users\Zoë\a.txt", r"copy \\host\share\a D:\b", "echo 値 > 設定.ini", "cat ~nobody/a"],
    "bash <<'A'\ncat > a <<'B'\nsh <<C\necho x > b\nC\nB\nA",
    "git apply <<EOF\n--- a/a\n+++ b/a\n@@ -900,9 +0,x @@\n-gone\nEOF",
    "apply_patch <<EOF\n*** Begin Patch\n*** Update File: \n*** Move to: \n@@\nEOF",
    "echo " + "$(" * 1500 + "x" + ")" * 1500,
    " && ".join(["true"] * 1500),
    "python -c '" + "1+" * 3000 + "1'",
    "sqlite3 a.db 'SELECT " + "(" * 500 + "1" + ")" * 500 + "'",
    "echo " + "x" * 100_000 + " > a",
]
OUTPUTS = [
    "\0\x1b[31m\ud800",
    "Error: " + "a/" * 20_000,
    "[" * 5000,
    '{"error": NaN, "id": 1e999}',
    f'  File "a", line {"9" * 5000}, in x\na.py:{"9" * 30}:1: error: x\nKeyError',
    '  File "C:\\Users\\Zoë\\a.py", line 0\r\nError: x\r\n',
]
FILES = {"a.json": "[" * 5000, "a.yaml": "\t: - &a [*a", "a.toml": "[[", "a.py": "from .... import (\0", "a.sql": "'"}


def odd_arguments(story):
    for value in ODD_VALUES:
        for tool, keys in TOOLS.items():
            story.call(tool, dict.fromkeys(keys, value), value)
        story.call("Edit", {"file_path": "a", "old_string": value, "new_string": value}, "done")


def odd_commands(story):
    story.write("a", "x\n")
    for command in COMMANDS:
        story.run(command)


def odd_outputs(story):
    for output in OUTPUTS:
        story.user(output)
        story.call("get_order", {"order_id": "ORD-1"}, output)
        story.why(story.fail("python a.py", output))


def odd_files(story):
    for path, text in FILES.items():
        story.write(path, text)
        story.run(f"lint {path}")
    for cwd in ("C:\\Users\\Zoë", "", "/", "relative/../..", "/a\0b"):
        story.call("Edit", {"file_path": "C:\\Users\\Zoë\\a.py", "old_string": "a", "new_string": "b"}, cwd=cwd)


@pytest.mark.parametrize("oddities", [odd_arguments, odd_commands, odd_outputs, odd_files])
def test_a_trace_works_after(memory, oddities):
    story = Story(memory, "odd")
    oddities(story)
    story.next_day()
    cause, symptom = broken_service(story)
    assert_blames(story.why(symptom), cause)


def files_under(memory, prefix):
    query = "MATCH (r:Resource) WHERE r.kind = 'file' AND r.name STARTS WITH $prefix RETURN count(r) AS files"
    return memory.cypher(query, prefix=prefix)[0]["files"]


def test_folders_that_are_copied_into_each_other_do_not_double_without_end(memory):
    story = Story(memory, "copies")
    story.write("a/f", "x\n")
    story.run("; ".join(f"cp -r a b/{turn}; cp -r b a/{turn}" for turn in range(30)))
    assert 1000 < files_under(memory, "") < 10_000


def test_a_folder_is_not_copied_into_itself(memory):
    story = Story(memory, "copies")
    story.write("a/f", "x\n")
    story.run("cp -r a a/old; true")
    assert files_under(memory, "a/") == 1
