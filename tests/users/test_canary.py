"""Nothing of one user's reaches another, by any public method, tool or command.

Each read is made three times: by Ben; by Ben, in a memory that never held Ada's secrets; and by the operator. The first
two must give the same answer, which also rules out leaks through counts, ranks and errors. The third must give another,
or the read would prove nothing.
"""

import io
import re
from collections import namedtuple
from functools import partial

import pytest
from integrations.test_mcp import serve
from interface.listing import commands, members
from pydantic_core import to_json
from readable import readable_bytes
from repositories import Repo
from users.story import QUESTION, SECRET, SHARED_CHANGE, tell

from graphmem import GraphmemError, Memory, Session
from graphmem.cli import main
from graphmem.explorer import api
from graphmem.journal import Journal
from graphmem.journal.stubs import span

Places = namedtuple("Places", "full bare")
EVERY_NODE = "MATCH (n) RETURN n.id, n.gist, n.name, n.text, n.hunks, n.session ORDER BY n.key"


def exported(memory):
    memory.export(text := io.StringIO())
    return text.getvalue()


def paged(memory):
    """A copied stub must not open Ada's step, or lead into her session."""
    return memory._paged_text("ada-long"), memory._paged_text(span("ada-asks", "ada-long"))


def explored(request, **parameters):
    """The widget and `graphmem ui` both answer in this way."""
    return lambda memory: api.answer(memory.explore()._memory, request, to_json(parameters))


# By the name of a method of `Memory`, the reads that try it.
METHODS = {
    "attempts": [lambda m: m.attempts(), lambda m: m.attempts("payroll rate")],
    "blame": [lambda m: m.blame("notes.md")],
    "count": [lambda m: m.count(), lambda m: m.count(by="session"), lambda m: m.count(matches="z.nzib")],
    "cypher": [lambda m: m.cypher(EVERY_NODE), lambda m: m.cypher("MATCH ()-[e]->() RETURN count(e)")],
    "details": [lambda m: m.details([m.step(SHARED_CHANGE)])],
    "episodes": [lambda m: m.episodes(), lambda m: m.episodes("chat")],
    "explore": [
        explored("choices"),
        explored("problems"),
        explored("sessions"),
        explored("steps", words="payroll"),
        explored("thread", session="chat"),
        explored("step", id=SHARED_CHANGE),
        explored("why", question=QUESTION),
        explored("neighbours", node=SHARED_CHANGE, direction="up"),
        explored("resources"),
        explored("history", name="SKU-7"),
        explored("facts"),
    ],
    "export": [exported],
    "fact_history": [lambda m: m.fact_history("ada-old")],
    "facts": [
        lambda m: m.facts(k=None),
        lambda m: m.facts("who is my employer?"),
        lambda m: m.facts(known_at="2030-01-01"),
    ],
    "for_user": [lambda m: m.for_user("ada").steps()],
    "history": [lambda m: m.history("SKU-7"), lambda m: m.history("notes.md"), lambda m: m.history("E-17")],
    "lessons": [lambda m: m.lessons()],
    "numbers": [lambda m: m.numbers([m.step(SHARED_CHANGE)])],
    "page": [paged],
    "prefetch": [lambda m: m.prefetch("fix the payroll check, and pay me"), lambda m: m.prefetch("")],
    "problems": [lambda m: m.problems()],
    "procedures": [lambda m: m.procedures()],
    "search": [lambda m: m.search("payroll employer pay"), lambda m: m.search("payroll", session="misspelt")],
    "session": [lambda m: m.session("chat", user="ada").name],
    "sessions": [lambda m: m.sessions()],
    "state": [lambda m: m.state("SKU-7"), lambda m: m.state("mood")],
    "step": [lambda m: m.step("ada-asks"), lambda m: m.step(SHARED_CHANGE), lambda m: m.step("5", "chat")],
    "steps": [lambda m: m.steps(), lambda m: m.steps("chat"), lambda m: m.steps(tool="misspelt")],
    "timeline": [lambda m: m.timeline(), lambda m: m._repr_mimebundle_()["text/html"]],
    "to_dataframe": [lambda m: pytest.importorskip("pandas") and m.to_dataframe().to_json(date_format="iso")],
    "trace_cause": [
        lambda m: m.trace_cause(QUESTION),
        lambda m: m.trace_cause("why does make payroll fail?"),
        lambda m: m.trace_cause("", step="ada-fails"),
        lambda m: m.trace_cause("why?", error="NameError: name is not defined"),
    ],
    "trace_effect": [lambda m: m.trace_effect("ada-edit"), lambda m: m.trace_effect(SHARED_CHANGE)],
}
# These have a test of their own below, or give nothing back.
OTHER_METHODS = {
    "backup",
    "catch_up",
    "close",
    "forget",
    "ingest",
    "pin",
    "prove",
    "remember",
    "restore",
    "tools",
    "verify",
}

TOOLS = {
    "find_steps": [{}, {"count_by": "gist"}, {"session": "misspelt"}],
    "list_problems": [{}],
    "prefetch": [{"task": "fix the payroll check, and pay me"}],
    "query_graph": [{"query": EVERY_NODE}],
    "read_result": [{"step": "ada-long"}],
    "read_steps": [{"step": SHARED_CHANGE, "before": 9, "after": 9}, {"step": "ada-asks"}],
    "recall_facts": [{}, {"history_of": "ada-old"}],
    "resource_state": [{"resource": "SKU-7"}, {"resource": "notes.md", "blame": True}],
    "search_memory": [{"question": "payroll employer pay"}],
    "trace_cause": [{"question": QUESTION}],
    "trace_effect": [{"source": "ada-edit"}],
}
OTHER_TOOLS = {"prove_cause", "remember"}

COMMANDS = {
    "attempts": [[]],
    "blame": [["notes.md"]],
    "effect": [["ada-edit"]],
    "episodes": [[]],
    "export": [[]],
    "facts": [[], ["--history", "ada-old"]],
    "lessons": [[]],
    "prefetch": [["fix the payroll check"]],
    "problems": [[]],
    "procedures": [[]],
    "search": [["payroll"], ["--count-by", "session"]],
    "sessions": [[], ["chat"]],
    "show": [["ada-asks"], [SHARED_CHANGE]],
    "state": [["SKU-7", "--history"]],
    "why": [[QUESTION, "--all"], [QUESTION, "--json"]],
}
OTHER_COMMANDS = {"forget", "ingest", "mcp", "page", "pin", "remember", "restore", "ui"}
OPERATORS_COMMANDS = {"backup", "demo", "doctor", "hook", "install", "uninstall", "watch"}


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    made = Places(tmp_path_factory.mktemp("full"), tmp_path_factory.mktemp("bare"))
    for place in made:
        with Memory(place) as memory:
            tell(memory, place, with_secrets=place is made.full)
    return made


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shop(memory, tmp_path):
    tell(memory, tmp_path)
    return memory


def answer(read, memory):
    try:
        found = read(memory)
    except GraphmemError as error:
        return f"{type(error).__name__}: {error}"
    return f"{to_json(found).decode()}\n{found}"


def check(places, read):
    """The operator reads first, and on the same object, so that whatever a read caches is there to leak."""
    with Memory(places.full) as full, Memory(places.bare, user="ben") as bare:
        operators, bens = answer(read, full), answer(read, full.for_user("ben"))
        assert SECRET not in bens.lower()
        assert bens == answer(read, bare)
        assert bens != operators


def cases(table):
    return [pytest.param(name, case, id=f"{name}-{n}") for name, some in table.items() for n, case in enumerate(some)]


def test_every_method_tool_and_command_is_tried(memory):
    """If this fails for something new, add a read of it above."""
    assert members(Memory).keys() == METHODS.keys() | OTHER_METHODS
    assert members(Session).keys() == {"extend", "record", "say", "snapshot"}
    assert set(memory.tools(cypher=True, write=True, prove=True).names) == TOOLS.keys() | OTHER_TOOLS
    assert commands().keys() == COMMANDS.keys() | OTHER_COMMANDS | OPERATORS_COMMANDS
    with_user = {name for name, command in commands().items() if any("--user" in one.opts for one in command.params)}
    assert with_user >= COMMANDS.keys() | OTHER_COMMANDS


def test_no_tool_lets_a_model_name_a_user(memory):
    schemas = memory.tools(cypher=True, write=True, prove=True).schemas("anthropic")
    assert [name for tool in schemas for name in tool["input_schema"]["properties"] if "user" in name] == []


@pytest.mark.parametrize(("name", "read"), cases(METHODS))
def test_a_method_tells_nothing_of_another_user(places, name, read):
    check(places, read)


@pytest.mark.parametrize(("name", "arguments"), cases(TOOLS))
def test_a_tool_tells_nothing_of_another_user(places, name, arguments):
    def read(memory):
        tools = memory.tools(cypher=True)
        return tools[tools.names.index(name)](**arguments)

    check(places, read)


@pytest.mark.parametrize(("name", "arguments"), cases(COMMANDS))
def test_a_command_tells_nothing_of_another_user(places, name, arguments, capfd):
    def read(memory):
        user = ["--user", memory._journal.user] if memory._journal.user else []
        return main([name, *arguments, "--db", str(memory._journal.folder), *user]), capfd.readouterr().out

    check(places, read)


@pytest.mark.parametrize(
    "read",
    [
        lambda journal: journal.steps(),
        lambda journal: journal.steps(ids=["ada-asks", SHARED_CHANGE]),
        lambda journal: journal.latest_steps(100),
        lambda journal: journal.outline("chat"),
        lambda journal: journal.field("chat", "call_id"),
        lambda journal: journal.calls("fact", "pin"),
        lambda journal: journal.census(),
        lambda journal: journal.sessions_among([SECRET]),
        lambda journal: sorted(journal.since(None).steps),
    ],
)
def test_the_journal_tells_nothing_of_another_user(places, read):
    check(places, lambda memory: read(memory._journal))


def test_only_writing_and_erasing_reach_past_a_users_rows():
    reaching = {name for name, method in members(Journal).items() if "_every_row" in _names_in(method)}
    assert reaching == {"append", "clean", "clean_latest", "erase", "erase_calls", "erase_user", "has_users"}


def _names_in(member):
    return getattr(member, "fget", member).__code__.co_names


def test_no_file_that_is_derived_for_a_user_holds_anothers_text(places):
    with Memory(places.full, user="ben") as ben:
        ben.prefetch("payroll"), ben.search("payroll"), ben.cypher(EVERY_NODE)
        files = [file for file in ben._journal.views_folder.rglob("*") if file.is_file()]
        files = [file for file in files if file.parent in (ben._journal.derived_folder, ben._journal.views_folder)]
    assert any(b"Leeds" in readable_bytes(file) for file in files)
    assert [file.name for file in files if SECRET.encode() in readable_bytes(file).lower()] == []


def test_a_shared_change_is_traced_as_the_change_alone(places):
    with Memory(places.full) as memory:
        bens, operators = (reader.trace_cause(QUESTION).causes[0] for reader in (memory.for_user("ben"), memory))
        assert bens.step.id == operators.step.id == SHARED_CHANGE
        assert (bens.step.session, bens.step.user, bens.step.args) == (
            "another user",
            None,
            {"sku": "SKU-7", "currency": "EUR"},
        )
        assert "EUR" in str(bens.diff)
        assert [episode.session for episode in memory.for_user("ben").episodes()] == ["later", "chat"]
        assert operators.step.user == "ada" and SECRET in operators.step.thought
        assert SECRET in str(memory.for_user("ada").prefetch("pay me"))


def test_a_user_cannot_change_or_erase_what_is_not_theirs(shop, tmp_path):
    ben, before = shop.for_user("ben"), exported(shop)
    for attempt in (
        lambda: ben.pin("ada-fact", False),
        lambda: ben.pin("policy"),
        lambda: ben.restore("ada-old"),
        lambda: ben.remember("My bank is Monzo.", replaces="ada-fact"),
        lambda: ben.remember("Refunds are never allowed.", replaces="policy"),
        lambda: ben.forget(fact="ada-fact"),
        lambda: ben.forget(fact="policy"),
        lambda: ben.forget(step=SHARED_CHANGE),
        lambda: ben.forget(session="another user"),
        lambda: ben.forget(user="ada"),
        lambda: ben.backup(tmp_path / "copy"),
        lambda: ben.session("chat").record("get_employee", {"id": "E-17"}, id="ada-read"),
        lambda: ben.session("chat").record("look", caused_by="ada-asks"),
    ):
        with pytest.raises(GraphmemError) as refusal:
            attempt()
        assert SECRET not in str(refusal.value)
    tools = ben.tools(write=True)
    assert "Error: no fact has the id" in tools[tools.names.index("remember")]("My bank is Monzo.", "ada-fact")
    (file := tmp_path / "all.jsonl").write_text(before)
    assert ben.ingest(file).added == 0
    assert exported(shop) == before
    assert not list(tmp_path.glob("copy/**/*.sqlite"))


def test_proofs_and_blame_in_a_folder_that_two_users_share_tell_only_the_change(memory, tmp_path, monkeypatch):
    command = "grep -q =24 app.env || { echo 'error: app.env is wrong'; exit 1; }"
    repo = Repo(None, tmp_path / "app", {"app.env": "POOL=24\n", "check.sh": f"{command}\n"})
    monkeypatch.chdir(repo.folder)
    ben, adas = memory.for_user("ben"), memory.session(SECRET, user="ada")
    repo.session = ben.session("first")
    repo.run("sh check.sh")
    repo.session = adas
    adas.say("user", f"Shrink the pool, for {SECRET}.", time=repo.tick())
    edit = repo.edit("app.env", "24", "2")
    repo.session = ben.session("second")
    failure = repo.run("sh check.sh")

    proof = ben.verify(ben.trace_cause("", step=failure), "sh check.sh", sandbox=False)
    tools = ben.tools(prove=True)
    told = [proof, ben.prove("sh check.sh", sandbox=False), ben.blame("app.env"), tools[1]("", failure), exported(ben)]
    assert "+POOL=24" in proof.patch
    assert not re.search(f"{SECRET}|{edit}", to_json(told).decode())
    assert SECRET in to_json(memory.blame("app.env")).decode()


def test_a_model_cannot_blame_its_way_into_another_users_folder(memory, tmp_path):
    for user, text in (("ada", SECRET), ("ben", "tea")):
        repo = Repo(memory.for_user(user), tmp_path / user, {"notes.md": f"{text}\n"})
        repo.run("true")
    tools = memory.for_user("ben").tools()
    blame = partial(tools[tools.names.index("resource_state")], blame=True)
    assert "tea" in blame(str(tmp_path / "ben/notes.md"))
    assert SECRET not in blame(str(tmp_path / "ada/notes.md")) + blame("../ada/notes.md")
    assert SECRET in to_json(memory.blame(tmp_path / "ada/notes.md")).decode()


def test_the_mcp_server_serves_one_user(places):
    async def talk(client):
        for name in ("recall_facts", "find_steps", "list_problems"):
            told.append((await client.call_tool(name, {})).content[0].text)

    told = []
    serve(places.full, talk, "--user", "ben")
    assert "Leeds" in told[0] and SECRET not in "".join(told).lower()


def test_what_the_operator_finds_in_a_users_folder_stays_that_users(memory, tmp_path):
    repo = Repo(None, tmp_path / "app", {"check.sh": "true\n"})
    repo.session = memory.session("work", user="ada")
    repo.run("sh check.sh")
    repo.put("check.sh", f"echo 'check.sh: error: {SECRET}'; false\n")
    repo.commit(f"Check for {SECRET}")
    failure = repo.run("sh check.sh")
    trace = memory.verify(memory.trace_cause("", step=failure), "sh check.sh", sandbox=False)
    assert trace.causes[0].step.tool == "commit" and trace.patch
    assert exported(memory.for_user("ben")) == ""
