"""However a file is changed, the step that did it is found, with what it did."""

import pytest
from stories import SETTINGS, assert_blames, fail_check, start_service, suspects

SHRUNK = SETTINGS.replace("24", "6")
HUNK = " HOST = 'db'\n-POOL = 24\n+POOL = 6\n LABEL = 'shop'\n"
CODEX_PATCH = f"*** Begin Patch\n*** Update File: settings.py\n@@\n{HUNK}*** End Patch"
UNIFIED_PATCH = f"--- a/settings.py\n+++ b/settings.py\n@@ -1,3 +1,3 @@\n{HUNK}"
SCRIPT = (
    "from pathlib import Path\np = Path('settings.py')\np.write_text(p.read_text().replace('POOL = 24', 'POOL = 6'))"
)
PATH = "/srv/app/settings.py"


def shell(command):
    return "Bash", {"command": command}


REPLACEMENTS = {
    "Edit": ("Edit", {"file_path": PATH, "old_string": "24", "new_string": "6"}),
    "MultiEdit": ("MultiEdit", {"file_path": PATH, "edits": [{"old_string": "24", "new_string": "6"}]}),
    "Write": ("Write", {"file_path": PATH, "content": SHRUNK}),
    "str_replace": ("str_replace_editor", {"command": "str_replace", "path": PATH, "old_str": "24", "new_str": "6"}),
    "Codex patch": ("apply_patch", CODEX_PATCH),
    "Codex patch in a shell": ("shell", {"command": ["bash", "-lc", f"apply_patch <<'EOF'\n{CODEX_PATCH}\nEOF"]}),
    "git apply": shell(f"git apply <<'EOF'\n{UNIFIED_PATCH}EOF"),
    "patch": shell(f"cat > /tmp/fix.diff <<'EOF'\n{UNIFIED_PATCH}EOF\npatch -p1 < /tmp/fix.diff"),
    "heredoc": shell(f"cat > settings.py <<'EOF'\n{SHRUNK}EOF"),
    "printf": shell("""printf "HOST = 'db'\\nPOOL = %s\\nLABEL = 'shop'\\n" 6 > settings.py"""),
    "tee": shell(f"tee settings.py >/dev/null <<'EOF'\n{SHRUNK}EOF"),
    "sed": shell(r"sed -i -E 's/^(POOL = )[0-9]+/\16/' settings.py"),
    "perl": shell("perl -pi -e 's/POOL = 24/POOL = 6/' settings.py"),
    "inline script": shell(f"python - <<'EOF'\n{SCRIPT}\nEOF"),
}

OTHER_CHANGES = {
    "echo": "echo 'POOL = 6' >> settings.py",
    "cp": "cp /mnt/presets/small.py settings.py",
    "mv": "mv settings.py settings_old.py",
    "rm": "rm -f settings.py",
    "formatter": "ruff check --fix settings.py",
    "node -e": """node -e "require('fs').writeFileSync('settings.py', 'POOL = 6')" """,
}


@pytest.mark.parametrize(("tool", "args"), REPLACEMENTS.values(), ids=REPLACEMENTS)
def test_a_replaced_line_is_shown(story, tool, args):
    start_service(story)
    cause = story.call(tool, args, exit_code=0)
    story.decoy()
    trace = story.why(fail_check(story))
    assert_blames(trace, cause)
    diff = trace.causes[0].diff
    assert (diff.resource, diff.line, diff.removed, diff.added) == ("settings.py", 2, ("POOL = 24",), ("POOL = 6",))


@pytest.mark.parametrize("command", OTHER_CHANGES.values(), ids=OTHER_CHANGES)
def test_a_changed_file_is_named(story, command):
    start_service(story)
    cause = story.run(command)
    story.decoy()
    trace = story.why(fail_check(story))
    assert_blames(trace, cause)
    assert trace.causes[0].diff.resource == "settings.py"


def test_chmod_explains_a_denied_script(story):
    story.show({"release.sh": "#!/bin/sh\necho one\n"})
    story.run("./release.sh", "one")
    cause = story.run("chmod 644 release.sh")
    story.edit("release.sh", "echo one", "echo two")
    assert_blames(story.why(story.run("./release.sh", "bash: ./release.sh: Permission denied", 126)), cause)


def test_what_changed_nothing_is_no_suspect(story):
    start_service(story)
    cause = story.edit("settings.py", "24", "6")
    edit = {"file_path": PATH, "old_string": "POOL = 6", "new_string": "POOL = 1"}
    story.call("Edit", edit, "String to replace not found in file.", error=True)
    story.call("Edit", edit, "The user doesn't want to proceed with this tool use.", error=True)
    story.run("sed 's/6/1/' settings.py", SETTINGS.replace("24", "1"))
    story.run("echo 'rm settings.py'", "rm settings.py")
    story.run("black --check settings.py", "1 file would be left unchanged.")
    assert suspects(story.why(fail_check(story))) == [cause]
