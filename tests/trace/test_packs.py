"""A user's own packs and queries."""

import pytest
from stories import Story, assert_blames, broken_service

from graphmem import GraphmemError, Memory
from graphmem.effects.extract import effects_of
from graphmem.effects.rules import load_rules


@pytest.fixture
def packs(tmp_path):
    (tmp_path / "packs").mkdir()
    return tmp_path / "packs"


def test_a_pack_teaches_a_command_even_for_old_steps(tmp_path, packs):
    with Memory(tmp_path / "memory") as memory:
        story = Story(memory, "shop")
        story.run("mytool", "fine")
        cause = story.edit("my.conf", "24", "6")
        story.edit("other.conf", "70", "20")
        symptom = story.fail("mytool", "halted")
        first, second = story.why(symptom).causes
        assert first.score == second.score

    (packs / "mine.toml").write_text('[commands]\nmytool = { reads = ["my.conf"] }\n')
    with Memory(tmp_path / "memory", packs=packs) as memory:
        assert_blames(memory.trace_cause("why?", step=symptom.id), cause)


BAD_PACKS = {
    "not TOML": "[commands\n",
    "not a table": "commands = 3\n",
    "a wrong type": "[commands]\nmytool = { reads = 3 }\n",
    "a misspelt key": '[commands]\nmytool = { raeds = ["my.conf"] }\n',
}


@pytest.mark.parametrize("text", BAD_PACKS.values(), ids=BAD_PACKS)
def test_a_bad_pack_is_named(tmp_path, packs, text):
    (packs / "fine.toml").write_text('[commands]\nother = { reads = ["other.conf"] }\n')
    (packs / "mine.toml").write_text(text)
    with pytest.raises(GraphmemError, match=r"mine\.toml"), Memory(tmp_path / "memory", packs=packs) as memory:
        broken_service(Story(memory, "shop"))
        memory.catch_up()


BAD_KEYS = {
    "hosts.tag": '[hosts.tag]\nhost = ["briefing"]',
    "hosts.tags": '[hosts]\ntags = ["briefing"]',
    "hosts.tags.robot": '[hosts.tags]\nrobot = ["briefing"]',
    "hosts.openings.host": '[hosts.openings]\nhost = "Handover"',
    "hosts.openings.agent": '[hosts.openings]\nagent = [""]',
    "hosts.markers.task": '[hosts.markers]\ntask = [["<task>"]]',
    "hosts.markers.refused": '[hosts.markers]\nrefused = ["("]',
    "search.stpe": '[search]\nstpe = ["Schritt"]',
    "search.own_tools": "[search]\nown_tools = [3]",
    "replay.chekcs": '[replay]\nchekcs = ["ci"]',
    "replay.checks": '[replay]\nchecks = "ci"',
    "replay.mends": '[replay]\nmends = ["("]',
}


@pytest.mark.parametrize(("key", "text"), BAD_KEYS.items(), ids=BAD_KEYS)
def test_a_bad_key_is_named_with_its_file(tmp_path, packs, key, text):
    (packs / "mine.toml").write_text(text)
    (packs / "other.toml").write_text('[search]\nstep = ["paso"]\n[replay]\nskips = ["later"]')
    with pytest.raises(GraphmemError, match=rf"mine\.toml: {key}[:.]"), Memory(tmp_path / "m", packs=packs) as memory:
        memory.session("monday").extend([{"role": "user", "content": "hello"}])
        memory.catch_up()


def test_a_query_is_run_by_its_name(tmp_path, packs):
    (packs / "ended.cypher").write_text("// Which ended so?\nMATCH (s:Step {outcome: $outcome}) RETURN s.id AS id\n")
    with Memory(tmp_path / "memory", packs=packs) as memory:
        cause, symptom = broken_service(Story(memory, "shop"))
        assert memory.cypher("ended", outcome="failed") == [{"id": symptom.id}]
        assert [row["step"] for row in memory.cypher("history", name="settings.py")] == [cause.id]


def test_a_pack_says_which_commands_only_check(packs):
    edited = {"path": "app.py", "how": "edited", "diff": "@@ -1 +1 @@\n-a\n+b\n"}
    step = {"tool": "bash", "args": {"command": "just ci"}, "exit_code": 0, "changed": [edited]}
    assert [found.by for found in effects_of(step, load_rules(packs)).found] == ["program"]
    (packs / "mine.toml").write_text("[replay]\nchecks = ['^just ci']")
    assert [found.by for found in effects_of(step, load_rules(packs)).found] == ["outside"]
