"""Commands are run for real, and what graphmem says that they changed is compared with what they did change."""

import os
import shutil
import subprocess
import sys

import pytest

from graphmem import Memory

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("git"), reason="needs GNU tools and git")

FILES = {"a.py": "old a\n", "b.py": "old b\n", "src/c.py": "old c\n", "src/keep/d.py": "old d\n", ".env": "old e\n"}
EDIT_A, EDIT_B = "sed -i s/old/new/ a.py", "sed -i s/old/new/ b.py"
COMMITS = [f"{EDIT_A}; git commit -am one", f"{EDIT_B}; git commit -am two"]
# A line that starts with "!" is run but not recorded, as by a person in another terminal.
THEIRS = "!git branch theirs; git worktree add ../w theirs; cd ../w; for n in 1 2; do echo $n >> .env; git commit -am t$n; done"  # noqa: E501

# After the last line, graphmem must know exactly which files changed, and their text.
FOLLOWED = {
    "a glob stays in its folder": ["rm *.py"],
    "a glob skips dotfiles": ["sed -i s/old/new/ *.py; rm -r *"],
    "a glob of folders": ["rm -r src/*"],
    "a temporary file": ['t=$(mktemp) && echo x > "$t" && rm "$t"'],
    "a temporary folder": ['cd "$(mktemp -d)" && echo x > a.py'],
    "through a temporary file": ['t=$(mktemp); sed s/old/new/ a.py > "$t"; mv "$t" a.py'],
    "the working folder": ['cd src && echo x > "$(pwd)/c.py" && cd - && echo y > "$PWD/a.py"'],
    "a list in a variable": ['F="a.py b.py"; rm $F'],
    "a variable set in a subshell": ["F=a.py; (F=b.py); rm $F"],
    "a variable in a here-document": ["V=2; cat > a.py <<E\nv = $V \\$V\nE"],
    "find with an exclusion": ["find . -name '*.py' -not -path '*/keep/*' -exec sed -i s/old/new/ {} +"],
    "find into xargs": ["find src -name '*.py' -print0 | xargs -0 sed -i s/old/new/"],
    "grep into xargs": ["grep -rl old src | xargs -I{} sed -i s/old/new/ {}"],
    "a loop over a search": ["for f in $(grep -rl old --include='*.py' .); do sed -i s/old/new/ $f; done"],
    "a target folder": ["cp -t src/keep a.py; rm -- b.py"],
    "a copy that failed": ["echo start; cp missing.py a.py; echo end"],
    "unstaging": [*COMMITS, "git reset HEAD~1 a.py", "git checkout -q HEAD -- a.py", "git revert --no-edit HEAD"],
    "a checkout keeps what is staged": [f"{EDIT_A}; git add a.py; {EDIT_B}", "git checkout -- ."],
    "a reset keeps untracked files": [f"echo x > new.py; {EDIT_A}", "git reset --hard"],
    "an older stash": [f"{EDIT_A}; git stash", f"{EDIT_B}; git stash", "git stash pop 'stash@{1}'"],
    "a pop that aborts": [f"{EDIT_A}; git stash", "echo x >> a.py", "git stash pop 2>&1 | tail -5"],
    "a stash of nothing": [f"{EDIT_A}; git stash", "git stash", "git stash pop"],
    "a revert by an unseen hash": [*(line + " -q" for line in COMMITS), "git revert --no-edit HASH_OF_PARENT"],
    "back to the first branch": ["git checkout -b work", *COMMITS, "git checkout main"],
    "another repository": ["!git clone . ../other", EDIT_A, "git -C ../other stash; cd ../other; git reset --hard"],
}
# graphmem cannot know the files. It must name none wrongly, and must record that the last line changed something.
UNKNOWN = {
    "a substitution": ['echo x > "$(echo b.py)"'],
    "an unset variable": ['cd "${FOLDER:-src}" && echo x > a.py'],
    "a variable that was read": ['f=a.py; echo b.py | while read f; do rm "$f"; done'],
    "a condition in a loop": ['for f in *.py; do if grep -q "d b" "$f"; then rm "$f"; fi; done'],
    "find with a condition": ["find . -name '*.py' -size +1 -delete; find . -name 'b*' -size 1 -delete"],
    "grep into rm": ["grep -l 'd b' *.py | xargs rm"],
    "a sed for only some files": ["grep -rl 'd b' . | xargs sed -i s/old/new/"],
    "a script's loop": ["python3 -c \"p = 'a.py'\nfor p in sorted({'b.py'}): open(p, 'w').write('x')\""],
    "a revert after a merge": [*COMMITS, THEIRS, "git merge theirs", "git revert --no-edit HEAD~1"],
    "a reset after a pull": [*COMMITS, THEIRS, "git pull -q . theirs", "git reset -q --hard HEAD~2"],
    "a revert of a person's commit": [*COMMITS, "!echo x >> .env; git commit -am mine", "git revert --no-edit HEAD"],
    "a pick of an unseen commit": [*COMMITS, THEIRS, "git cherry-pick theirs~1"],
    "an unseen branch": ["git checkout -b work", *COMMITS, THEIRS, "!git worktree remove ../w", "git checkout theirs"],
    "an unseen stash": ["!echo x >> .env; git stash", "git stash pop"],
}


def shell(line, folder):
    who = {f"GIT_{role}_{part}": "dev" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "TMPDIR": str(folder.parent), **who}
    done = subprocess.run(
        ["bash", "-c", line], cwd=folder, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return done.stdout, done.returncode


def texts(folder):
    return {
        str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file() and ".git" not in f.parts
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """For each case: the files that its last line changed, all texts, and what graphmem says of both."""
    truths, start = {}, tmp_path_factory.mktemp("start")
    for name, text in FILES.items():
        (start / name).parent.mkdir(exist_ok=True)
        (start / name).write_text(text)
    shell("git init -b main && git add -A && git commit -m base", start)
    with Memory(tmp_path_factory.mktemp("memory")) as memory:
        for case, lines in (FOLLOWED | UNKNOWN).items():
            folder = shutil.copytree(start, tmp_path_factory.mktemp("case") / "shop")
            session = memory.session(case, project=case)
            for line in [*(f"cat {name}" for name in FILES), *lines]:
                if "HASH_OF_PARENT" in line:
                    line = line.replace("HASH_OF_PARENT", shell("git rev-parse --short HEAD~1", folder)[0].strip())
                before = texts(folder)
                printed, code = shell(line.removeprefix("!"), folder)
                if not line.startswith("!"):
                    step = session.record("bash", {"command": line}, printed, exit_code=code, cwd=str(folder))
            after = texts(folder)
            truths[case] = step.id, {name for name in before | after if before.get(name) != after.get(name)}, after
        query = "MATCH (s:Step)-[:PRODUCED]->(:State)-[:OF]->(r:Resource) RETURN s.id AS step, r.name AS name, r.kind AS kind"  # noqa: E501
        yield memory, truths, list(memory.cypher(query))


def claimed(rows, step):
    return {row["name"] for row in rows if row["step"] == step and row["kind"] == "file" and row["name"][0] != "/"}


@pytest.mark.parametrize("case", FOLLOWED)
def test_a_change_that_can_be_followed(results, case):
    memory, truths, rows = results
    step, changed, after = truths[case]
    assert claimed(rows, step) == changed
    for name in FILES:
        assert memory.state(name, at=step).text == after.get(name, "").strip(), name


@pytest.mark.parametrize("case", UNKNOWN)
def test_a_change_to_unknown_files(results, case):
    _, truths, rows = results
    step, changed, _ = truths[case]
    assert changed and claimed(rows, step) <= changed
    assert any(row["step"] == step and row["kind"] in ("files", "ref") for row in rows)


@pytest.mark.parametrize(("head", "text"), [("base", "x = 1"), ("Committed by a person", "x = 2")])
def test_a_stash_leaves_an_earlier_sessions_edit_alone_if_a_person_has_committed_since(tmp_path, head, text):
    with Memory(tmp_path) as memory:
        for session, line, printed in [
            ("monday", "echo 'x = 1' > a.py; git add -A; git commit -m base", "[main 1a2b3c4] base"),
            ("monday", "sed -i s/1/2/ a.py", ""),
            ("friday", "git stash", f"Saved working directory and index state WIP on main: 1a2b3c5 {head}"),
        ]:
            memory.session(session).record("bash", {"command": line}, printed)
        assert memory.state("a.py").text == text


def test_a_later_read_shows_which_file_an_unknown_change_reached(tmp_path):
    with Memory(tmp_path) as memory:
        run = memory.session("s").record
        run("bash", {"command": "cat a.py"}, "x=1\n"), run("bash", {"command": "cat b.py"}, "y = 1\n")
        formatter = run("bash", {"command": "black ."}, "1 file reformatted, 1 file left unchanged.")
        run("bash", {"command": "cat a.py"}, "x = 1\n"), run("bash", {"command": "cat b.py"}, "y = 1\n")
        pull = run("bash", {"command": "git pull -q"}, "")
        run("bash", {"command": "cat b.py"}, "y = 2\n")
        assert [state.step.id for state in memory.history("a.py").states[1:]] == [formatter.id]
        assert [state.step.id for state in memory.history("b.py").states[1:]] == [pull.id]
