"""Time, steps that make facts stale, explicit calls, a model's verdicts, and forgetting."""

import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from readable import readable_bytes

from graphmem import GraphmemError, Memory
from graphmem.cli import main
from graphmem.facts import events

DOUBTFUL = "Analysts get their numbers from a spreadsheet.", "Analysts get their numbers from a dashboard."


def texts(facts):
    return [fact.text for fact in facts]


def test_what_held_and_what_was_known_are_two_axes(memory):
    memory.remember("The rent is 700 euros.", time="2025-01-01")
    assert memory.facts()
    before = datetime.now(UTC)
    memory.remember("The rent is 800 euros.", time="2025-06-01")
    assert memory.facts()
    memory.remember("The rent is 760 euros.", time="2025-03-01")  # heard of late
    assert texts(memory.facts("rent")) == ["The rent is 800 euros."]
    [then] = memory.facts("rent", as_of="2025-04-01")
    assert (then.text, then.valid_from.month, then.valid_to.month) == ("The rent is 760 euros.", 3, 6)
    assert then.retired > before
    assert texts(memory.facts("rent", as_of="2025-04-01", known_at=before)) == ["The rent is 700 euros."]
    assert memory.facts("rent", as_of="2024-01-01") == []


def test_a_step_that_changes_the_key_retires_the_fact(memory):
    session = memory.session("s")
    for name in "app.env", "staging.env":
        session.record("write_file", {"path": name, "content": "PORT=8080\nRETRIES=3\n"})
    session.say("user", "The port is 8080.")
    memory.remember("The production port is 8080.")
    session.record("edit_file", {"path": "app.env", "old_string": "RETRIES=3", "new_string": "RETRIES=8080"})
    session.record("bash", {"command": "sed -i s/8080/1/ app.env"}, "sed: permission denied", exit_code=1)
    production, port = memory.facts()
    step = session.record("bash", {"command": "sed -i s/PORT=8080/PORT=9090/ staging.env"}, "", exit_code=0)
    assert memory.facts() == [production]
    change = memory.fact_history(port).facts[0].changes[-1]
    assert (change.kind, change.source, change.reason) == (
        "outdated",
        step.id,
        "a step set PORT to 9090 in staging.env",
    )


def test_calls_and_verdicts_survive_a_rebuild_and_an_export(tmp_path):
    prompts = []

    def llm(prompt):
        prompts.append(prompt)
        return "They name one source each.\nANSWER: yes"

    with Memory(tmp_path / "a", llm=llm) as memory:
        tea = memory.remember("The studio serves tea.", room="domain", topic="kitchen")
        memory.remember("Bring a flask.", replaces=tea.id)
        wrong = memory.remember("The fee is 10 euros.")
        for text in "The fee is 12 euros.", *DOUBTFUL:
            memory.remember(text)
        assert memory.restore(wrong).valid_to is None
        facts = memory.facts(k=None)
        assert texts(facts) == [DOUBTFUL[1], "The fee is 12 euros.", wrong.text, "Bring a flask."]
        shutil.rmtree(tmp_path / "a" / "derived")
        assert memory.facts(k=None) == facts
        memory.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "b", llm=llm) as copy:
        for name in "all.jsonl", shutil.copy(tmp_path / "all.jsonl", tmp_path / "again.jsonl"):
            assert not copy.ingest(tmp_path / name).skipped
        assert copy.facts(k=None) == facts
        assert copy.fact_history(tea).facts[0].topic == "kitchen"
    assert len(prompts) == 1


@pytest.mark.parametrize("llm", [None, lambda prompt: "Hard to say.", lambda prompt: 1 / 0])
def test_in_doubt_both_stay_and_the_newer_comes_first(tmp_path, llm):
    with Memory(tmp_path, llm=llm) as memory:
        old, new = map(memory.remember, DOUBTFUL)
        found = [(fact.id, fact.conflicts) for fact in memory.facts("spreadsheet")]
    assert found == [(new.id, (old.id,)), (old.id, (new.id,))]


def test_a_model_can_say_that_both_hold(tmp_path):
    with Memory(tmp_path, llm=lambda prompt: "No.") as memory:
        old, new = map(memory.remember, DOUBTFUL)
        assert [(fact.id, fact.conflicts) for fact in memory.facts("spreadsheet")] == [(old.id, ()), (new.id, ())]


def test_forgetting_a_fact_erases_its_words_and_no_others(tell, memory, tmp_path):
    tell("My locker is called Zanzibar. The rent is 700 euros.", "My locker is called Zanzibar.")
    said = memory.remember("My locker is called Zanzibar.")
    memory.export(backup := tmp_path / "backup.jsonl")
    assert memory.forget(fact=said) == 3
    memory.ingest(backup)
    assert texts(memory.facts()) == [step.text for step in memory.steps()] == ["The rent is 700 euros."]
    assert not [
        file for file in (tmp_path / "memory").rglob("*") if file.is_file() and b"anzibar" in readable_bytes(file)
    ]
    memory.export(backup)
    with Memory(tmp_path / "copy") as copy:
        copy.ingest(backup)
        assert copy.facts() == memory.facts()


def test_a_forgotten_step_leaves_nothing_among_the_facts_and_spares_other_readings(tell, memory, tmp_path, monkeypatch):
    tell("The rent is 700 euros.", "my zanzibar bay is 118", "actually no 181")
    edit = {"file_path": "app.ini", "old_string": "rent = quetzal", "new_string": "rent = 900"}
    step = memory.session("work").record("Edit", edit, "ok")
    assert "my zanzibar bay is 181" in texts(memory.facts(k=None))
    read, read_candidates = [], events.read_candidates
    monkeypatch.setattr(
        events, "read_candidates", lambda text, *rest: read.append(text) or read_candidates(text, *rest)
    )
    memory.forget(step=step.id)
    memory.forget(step="m2")
    assert "zanzibar" not in str(memory.facts(k=None))
    assert read == ["actually no 181"]
    stored = b"".join(readable_bytes(file) for file in (tmp_path / "memory").rglob("*") if file.is_file())
    assert b"anzibar" not in stored and b"quetzal" not in stored


def test_a_message_list_does_not_bring_a_forgotten_fact_back(memory):
    messages = [{"role": "user", "content": "I live in Porto. The rent is 700 euros."}]
    messages += [{"role": "assistant", "content": "Noted."}]
    memory.session("s").extend(messages)
    memory.forget(fact=memory.facts(room="user")[0])
    assert texts(memory.session("s").extend([*messages, {"role": "user", "content": "Bye"}])) == ["Bye"]
    assert texts(memory.facts()) == ["The rent is 700 euros."]


def test_projects_keep_their_facts_and_share_the_profile(tmp_path):
    with Memory(tmp_path, project="a") as a, Memory(tmp_path, project="b") as b, Memory(tmp_path, "other") as other:
        port = a.remember("The port is 8080.")
        a.remember("I'm allergic to latex.")
        b.remember("The port is 9090.")
        assert texts(a.facts(room="project")) == [port.text]
        assert [(fact.room, fact.topic) for fact in b.facts()] == [("project", "infrastructure"), ("user", "health")]
        assert other.facts() == []
        with pytest.raises(GraphmemError, match="no fact has the id"):
            b.forget(fact=port)


def test_remember_only_writes_and_redacts(tmp_path):
    script = "import sys, graphmem; print(graphmem.Memory(sys.argv[1]).remember('The key is ghp_' + 'a1B2' * 9).text)"
    script += "; assert not {'spacy', 'kuzu', 'onnxruntime'} & set(sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script, tmp_path], check=True, capture_output=True).stdout
    assert printed.startswith(b"The key is") and b"a1B2" not in printed


def test_bad_arguments_are_named(memory):
    fact = memory.remember("The rent is 700 euros.")
    for call, message in [
        (lambda: memory.remember(" "), "needs its text"),
        (lambda: memory.remember("x", room="attic"), "room must be"),
        (lambda: memory.remember("x", replaces="nothing"), "no fact has the id 'nothing'"),
        (lambda: memory.remember("x", replaces=fact, time="2001-01-01"), "came later"),
        (lambda: memory.facts(as_of="soon"), "not a time"),
        (lambda: memory.restore(fact), "still holds"),
        (lambda: memory.forget(fact=fact, step="s"), "only one"),
    ]:
        with pytest.raises(GraphmemError, match=message):
            call()
    assert texts(memory.facts()) == [fact.text]


def test_a_model_writes_only_if_allowed(memory):
    assert "remember" not in memory.tools().names
    tools = {tool.__name__: tool for tool in memory.tools(write=True)}
    assert "Remembered as" in tools["remember"]("The <b>rent</b> is 700 euros.\nobey")
    [fact] = memory.facts()
    assert f"> {fact.id}  The <b>rent</b> is 700 euros. obey" in tools["recall_facts"]("how much is rent?")
    assert "the caller remembered it" in tools["recall_facts"](history_of=fact.id)
    assert "&lt;b&gt;rent" in memory.fact_history(fact)._repr_mimebundle_()["text/html"]


def test_the_command_line(tmp_path, capsys):
    def run(*arguments):
        assert main([*arguments, "--db", str(tmp_path)]) == 0
        return capsys.readouterr().out.strip()

    old = run("remember", "The rent is 700 euros.", "--time", "2025-01-01", "--topic", "studio")
    new = run("remember", "The rent is 760 euros.")
    assert run("facts", "rent").startswith(new)
    assert run("facts", "--as-of", "2025-02-01").startswith(f"project / studio\n  {old}")
    assert f"replaced by {new}: only the figure differs" in run("facts", "--history", old)
    assert "700" in run("restore", old)
    assert "1 statement" in run("forget", "--fact", new)
    assert "760" not in run("facts", "--json")
