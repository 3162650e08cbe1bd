"""Hooks as their hosts run them: a process an event."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from filelock import FileLock
from formats import builders as b

from graphmem import Memory
from graphmem.integrations.hooks.marks import BEHIND, Marks
from graphmem.journal.folder import open_journal
from graphmem.journal.own_output import as_note
from graphmem.record import opaque_id

HOSTS = ["claude-code", "codex", "gemini-cli"]
TRACEBACK = "Traceback (most recent call last):\n  File \"app.py\", line 3, in <module>\nKeyError: 'pool_size'"


class Agent:
    """Plays a host: it keeps a transcript, and makes the events that go with it."""

    def __init__(self, host, folder):
        self.host, self.folder, self.entries, self.events = host, folder, [], []
        self.transcript, self.db = folder / "transcript.jsonl", folder / ".graphmem"

    def event(self, name, **fields):
        where = {"session_id": "s", "cwd": str(self.folder), "transcript_path": str(self.transcript)}
        time = {"timestamp": b.clock(len(self.entries))} if self.host == "gemini-cli" else {}
        self.events.append({"hook_event_name": name, **where, **time, **fields})
        return self.events[-1]

    def prompt(self, text):
        self.entries.append(self._of(b.user(text), b.said("user", text), {"type": "user", "content": [{"text": text}]}))
        return self.event(self._of("UserPromptSubmit", "UserPromptSubmit", "BeforeAgent"), prompt=text)

    def reply(self, text):
        gemini = {"type": "gemini", "content": text}
        self.entries.append(self._of(b.assistant(b.text(text)), b.said("assistant", text), gemini))
        if self.host == "gemini-cli":
            return self.event("AfterAgent", prompt_response=f"Let me look.\n{text}")
        return self.event("Stop", last_assistant_message=text)

    def shell(self, command, output="", code=0):
        id, event = f"call{len(self.entries)}", {"tool_name": "Bash", "tool_input": {"command": command}}
        if self.host == "claude-code":
            shown = f"Exit code {code}\n{output}" if code else output
            self.entries += [
                b.assistant(b.use(id, command=command)),
                b.user([b.result(id, shown, is_error=bool(code))]),
            ]
            if code:
                return self.event("PostToolUseFailure", **event, tool_use_id=id, error=shown)
            return self.event("PostToolUse", **event, tool_use_id=id, tool_response={"stdout": output, "stderr": ""})
        if self.host == "codex":
            shown = b.process(f"exited with code {code}", output)
            self.entries += [b.function(id, "exec_command", cmd=command), b.output(id, shown)]
            return self.event("PostToolUse", **event, tool_use_id=id, tool_response=output)
        shown = f"Output: {output or '(empty)'}\n" + f"Exit Code: {code}\n" * bool(code) + "Process Group PGID: 7"
        result = [{"functionResponse": {"id": id, "response": {"output": shown}}}]
        call = {"id": id, "name": "run_shell_command", "args": event["tool_input"], "result": result}
        self.entries.append({"type": "gemini", "toolCalls": [call | {"status": "success"}]})
        return self.event("AfterTool", **event | {"tool_name": call["name"]}, tool_response={"llmContent": shown})

    def write(self, leave_out=0):
        entries = self.entries[: len(self.entries) - leave_out]
        gemini = [{"id": f"m{n}", "timestamp": b.clock(n), **entry} for n, entry in enumerate(entries)]
        values = self._of(
            b.claude(*entries, cwd=str(self.folder)),
            b.codex(*entries, id="s", cwd=str(self.folder), git=None),
            [{"sessionId": "s", "projectHash": "0"}, *gemini],
        )
        self.transcript.write_text(b.lines(values))

    def send(self, event, *arguments, python=()):
        given = event if isinstance(event, bytes) else json.dumps(event).encode()
        command = [sys.executable, *python, "-m", "graphmem", "hook", *(arguments or [self.host])]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GRAPHMEM_")}
        self.last = subprocess.run(command, input=given, capture_output=True, cwd=self.folder, env=environment)
        assert self.last.returncode == 0
        if not self.last.stdout:
            return None
        answer = json.loads(self.last.stdout)["hookSpecificOutput"]
        assert answer["hookEventName"] == event["hook_event_name"]
        return answer["additionalContext"]

    def ask(self, event):
        """A busy machine may need more than one call's time, so silence counts only once the graph has caught up."""
        for _ in range(100):
            note = self.send(event)
            with closing(open_journal(self.db, "default")) as journal:
                if not Marks(journal).has(BEHIND):
                    return note
        pytest.fail(f"the graph never caught up: {self.error()}")

    def ingest(self):
        with Memory(self.db) as memory:
            assert memory.ingest(self.transcript).skipped == []

    def steps(self):
        with Memory(self.db) as memory:
            return memory.steps()

    def story(self):
        return [(step.text or step.gist, step.observation, step.outcome) for step in self.steps()]

    def error(self):
        file = self.db / "hook-error.json"
        return json.loads(file.read_text())["message"] if file.exists() else None

    def _of(self, *choices):
        return choices[HOSTS.index(self.host)]


@pytest.fixture(params=HOSTS)
def agent(request, tmp_path):
    return Agent(request.param, tmp_path)


@pytest.fixture
def claude(tmp_path):
    return Agent("claude-code", tmp_path)


@pytest.fixture
def codex(tmp_path):
    return Agent("codex", tmp_path)


def break_the_config(agent, then=20):
    agent.prompt("tidy the config")
    agent.shell("cat app.py", 'import json\nconfig = json.load(open("config.json"))\nprint(config["pool_size"])')
    agent.shell("cat config.json", '{\n  "pool_size": 24\n}')
    agent.shell("python app.py", "24")
    agent.shell("sed -i 's/pool_size/connections/' config.json")
    for number in range(then):
        agent.shell(f"ls docs/{number}", "a.md")
    agent.write()


@pytest.mark.parametrize("first", ["hooks", "transcript", "transcript, a line behind"])
def test_hooks_and_the_transcript_make_one_story(agent, first):
    story = [("yes", None, "unknown"), ("make", "built", "ok"), ("make", "built", "ok"), ("Done.", None, "unknown")] * 2
    for text, observation, _ in story:
        event = (
            agent.prompt(text)
            if text == "yes"
            else agent.shell(text, observation)
            if observation
            else agent.reply(text)
        )
        if first != "hooks":
            agent.write(leave_out=int("behind" in first))
            if len(agent.entries) > 1 or first == "transcript":
                agent.ingest()
        assert agent.send(event) is None
    assert len(agent.steps()) == len(story)
    ids = {step.id for step in agent.steps()}

    agent.write()
    agent.ingest()
    agent.transcript = agent.transcript.rename(agent.folder / "copy.jsonl")
    agent.ingest()
    assert agent.story() == story
    assert {step.id for step in agent.steps()} == ids
    assert agent.error() is None


def test_the_transcript_outranks_a_result_that_a_hook_gave_to_its_call(claude):
    event = claude.shell("make", "built, as the model saw it")
    claude.write(leave_out=1)
    claude.ingest()
    claude.send(event | {"tool_response": {"stdout": "as the hook saw it"}})
    claude.write()
    claude.ingest()
    assert claude.story() == [("make", "built, as the model saw it", "ok")]


def test_the_calls_of_a_codex_script_are_paired_by_their_commands(codex):
    script = 'const r = await tools.exec_command({cmd: "make"}); text(r.output);'
    printed = [{"type": "input_text", "text": text} for text in ("Script completed\nOutput:\n", "built")]
    codex.entries += [
        {"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": script},
        b.output("c", printed),
    ]
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "built"}
    codex.send(codex.event("PostToolUse", **call, tool_use_id="exec-1"))
    codex.write()
    codex.ingest()
    assert codex.story() == [("make", "built", "ok")]


def test_a_patch_that_codex_took_out_of_a_shell_command_is_one_step(codex):
    patch, said = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch", "Success.\nA a.txt\n"
    inner = f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{said}"
    codex.entries += [
        b.function("c", "exec_command", cmd=f"apply_patch <<'EOF'\n{patch}\nEOF"),
        b.output("c", f"Wall time: 0.0000 seconds\nOutput:\n{inner}"),
    ]
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch}, "tool_response": inner}
    codex.send(codex.event("PostToolUse", **call, tool_use_id="01a2ca38-4427-7353-a224-a1ced290eea1"))
    codex.write()
    codex.ingest()
    assert [(step.tool, step.observation, step.exit_code) for step in codex.steps()] == [("exec_command", said, 0)]


def test_the_end_of_a_turn_brings_what_hooks_missed(claude):
    refusal = b.result("r", "The user doesn't want to proceed with this tool use.", is_error=True)
    claude.entries += [b.assistant(b.use("r", command="rm -r data")), b.user([refusal])]
    stop = claude.reply("Left it alone.")
    claude.write()
    claude.send(stop)
    assert [(text, outcome) for text, _, outcome in claude.story()] == [
        ("rm -r data", "refused"),
        ("Left it alone.", "unknown"),
    ]


@pytest.mark.parametrize("paired", [False, True])
def test_a_forgotten_step_does_not_come_back_with_the_transcript(agent, paired):
    for event in agent.prompt("my address is 9 Elm Row"), agent.shell("cat address", "9 Elm Row"):
        agent.send(event)
    agent.write()
    if paired:
        agent.ingest()
    with Memory(agent.db) as memory:
        for step in memory.steps():
            memory.forget(step=step.id)
    agent.prompt("go on")
    agent.write()
    agent.ingest()
    assert agent.story() == [("go on", None, "unknown")]


def test_recording_loads_no_library_but_the_keyword_matcher(agent):
    agent.prompt("build it"), agent.shell("make", "built"), agent.reply("It builds because I fixed it.")
    agent.write()

    def imported():
        return {line.split("|")[-1].strip().split(".")[0] for line in agent.last.stderr.decode().splitlines()}

    agent.last = subprocess.run([sys.executable, "-X", "importtime", "-c", "pass"], capture_output=True)
    at_start = imported() | {"org"}  # `copy` tries to import a module of Jython's
    for event in agent.events:
        agent.send(event, python=["-X", "importtime"])
        assert imported() - at_start - sys.stdlib_module_names - {"ahocorasick_rs"} == {"graphmem"}
    assert len(agent.steps()) == 3


def test_a_failure_gets_its_cause_once_and_the_note_is_never_learnt(agent):
    break_the_config(agent)
    note = agent.ask(agent.shell("python app.py", TRACEBACK, code=1))
    [culprit] = [step for step in agent.steps() if step.gist.startswith("sed")]
    assert f"1  {culprit.id}  config.json" in note
    assert '+ "connections": 24' in note
    assert len(note) < 2000

    if agent.host == "gemini-cli":
        response = agent.entries[-1]["toolCalls"][0]["result"][0]["functionResponse"]["response"]
        response["output"] += f"\n\n<hook_context>{note}</hook_context>"
    elif agent.host == "codex":
        agent.entries.append(b.said("developer", note))
    else:
        agent.entries.append(
            {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [note]}}
        )
        agent.entries.append(b.user(f"<system-reminder>\nhook additional context: {note}\n</system-reminder>"))
    agent.write()
    assert agent.send(agent.shell("python app.py", TRACEBACK, code=1)) is None
    agent.write()
    agent.ingest()
    assert [(step.observation, step.exit_code) for step in agent.steps()[-2:]] == [(TRACEBACK, 1)] * 2
    assert not any("recorded history" in step.model_dump_json() for step in agent.steps())


def test_quoted_notes_and_the_answers_of_its_own_tools_are_left_out(claude):
    claude.send(claude.prompt(f"is this right?\n{as_note('the cause is X')}"))
    own = {"tool_name": "mcp__graphmem__trace_cause", "tool_input": {"question": "why?"}, "tool_use_id": "t"}
    claude.send(claude.event("PostToolUse", **own, tool_response=[b.text("the cause is X")]))
    claude.entries += [
        b.assistant(b.use("t", own["tool_name"], question="why?")),
        b.user([b.result("t", "the cause is X")]),
    ]
    claude.write()
    claude.ingest()
    assert [step.text or step.observation for step in claude.steps()] == ["is this right?", "[graphmem's own answer]"]


def test_a_failure_that_only_the_output_shows_is_traced(claude):
    break_the_config(claude)
    assert "config.json" in claude.ask(claude.shell("python app.py 2>&1 | tail", TRACEBACK))


def test_a_codex_failure_that_only_the_exit_code_shows_is_traced_at_the_next_call(codex):
    break_the_config(codex)
    assert codex.send(codex.shell("python app.py", "config.json has no pool_size", code=1)) is None
    codex.write()
    assert "config.json" in codex.ask(codex.shell("ls", "app.py"))


def test_it_is_silent_about_the_edit_just_made_and_where_it_has_no_suspect(claude):
    break_the_config(claude, then=0)
    assert claude.ask(claude.shell("python app.py", TRACEBACK, code=1)) is None
    assert claude.ask(claude.shell("curl example.com", "curl: (6) Could not resolve host", code=6)) is None
    assert claude.error() is None


def test_a_cd_that_lasted_is_news_even_if_just_made(claude):
    claude.shell("cat cli/package.json", "{}")
    claude.shell("cd cli && ls", "package.json")
    claude.write()
    failure = claude.shell("cat cli/package.json", "cat: cli/package.json: No such file or directory", code=1)
    (claude.folder / ".git").mkdir()
    note = claude.ask(failure | {"cwd": str(claude.folder / "cli")})
    assert f"1  {claude.steps()[1].id}  " in note


def test_it_does_not_wait_for_a_graph_that_is_in_use(claude):
    break_the_config(claude)
    failure = claude.shell("python app.py", TRACEBACK, code=1)
    claude.ingest()
    with FileLock(claude.db / "derived" / f"{opaque_id('default')}.lock"):
        assert claude.send(failure) is None
    assert claude.steps()[-1].outcome == "failed"
    assert claude.ask(failure)


def test_it_does_not_wait_for_a_journal_that_is_in_use(claude):
    claude.send(claude.prompt("one"))
    with closing(sqlite3.connect(claude.db / "journal.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        claude.send(claude.prompt("two"))
    assert "locked" in claude.error()


@pytest.mark.parametrize(
    ("arguments", "given", "said"),
    [
        (["vim"], b"{}", "usage: graphmem hook"),
        (["codex", "--db"], b"{}", "usage: graphmem hook"),
        (["codex", "--loud", "yes"], b"{}", "usage: graphmem hook"),
        (["codex"], b"", "not JSON"),
        (["codex"], b"\xff\xfe\x00", "not JSON"),
        (["codex"], b"[]", "must be an object"),
        (["codex"], b'{"hook_event_name": "PostToolUse", "session_id": "s"}', "has no tool_name"),
        (["codex"], b'{"hook_event_name": "Stop", "session_id": "s", "cwd": 3}', "cwd must be text"),
    ],
)
def test_bad_input_is_kept_for_the_doctor(codex, arguments, given, said):
    assert codex.send(given, *arguments) is None
    assert said in codex.error()


def test_a_broken_memory_does_not_stop_the_agent(claude):
    claude.db.mkdir()
    (claude.db / "journal.sqlite").write_text("not a database, " * 100)
    claude.send(claude.prompt("hello"))
    assert "journal.sqlite" in claude.error()
    claude.send(claude.prompt("hello"), "claude-code", "--db", str(claude.db / "journal.sqlite" / "inside"))
    assert b"cannot keep a memory here" in claude.last.stderr


def test_the_last_error_is_redacted_and_forgotten(claude):
    claude.send(claude.prompt("hello"))
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    claude.send(claude.prompt("again"), key)
    assert "REDACTED" in claude.error()
    assert key not in claude.error()
    with Memory(claude.db) as memory:
        memory.forget(session="s")
    assert claude.error() is None
