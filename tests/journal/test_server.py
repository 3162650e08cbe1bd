"""A memory at a URL, as its users meet it."""

import asyncio
import json
import os
import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from mcp import Client, StdioServerParameters
from readable import readable_bytes

from graphmem import Memory
from graphmem.errors import BadInput, GraphmemError
from graphmem.journal.backends.server import server_of

GRAPHMEM = [sys.executable, "-m", "graphmem"]


def graphmem(*words, given="", **variables):
    done = subprocess.run([*GRAPHMEM, *words], input=given, env=os.environ | variables, capture_output=True, text=True)
    return done.stdout + done.stderr


def breaks_the_build(memory, other=None):
    memory.session("mon").record("bash", {"command": "echo 'zebra = 1' > app.ini"}, "", exit_code=0, id="cause")
    failure = "app.ini: unknown key zebra"
    (other or memory).session("tue").record("bash", {"command": "./run app.ini"}, failure, exit_code=1, id="symptom")


def local_files():
    return [file for file in Path(os.environ["XDG_STATE_HOME"]).rglob("*") if file.is_file()]


def test_machines_share_a_memory_and_forget_reaches_each(new_url, monkeypatch, tmp_path):
    url = new_url()
    with Memory(url) as here:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
        with Memory(url) as there:
            breaks_the_build(here, there)
            assert there.trace_cause("why?", step="symptom").causes[0].step.id == "cause"
            assert any(b"zebra" in readable_bytes(file) for file in local_files())
            assert here.forget(session="mon") == here.forget(step="symptom") == 1
            assert there.cypher("MATCH (s:Step) RETURN s.id") == []
    assert not any(b"zebra" in readable_bytes(file) for file in local_files())
    [folder] = (tmp_path / "graphmem").iterdir()
    assert folder.stat().st_mode & 0o077 == 0


def test_export_and_ingest_move_a_memory_there_and_back(new_url, tmp_path):
    exports = [tmp_path / f"{n}.jsonl" for n in range(3)]
    with Memory(tmp_path / "first") as first:
        breaks_the_build(first)
        first.session("odd\0").say("user", "nul \0 and \\u0000")
        first.remember("We use pnpm")
        first.forget(step="cause")
        first.export(exports[0])
    for place, source, export in zip([new_url(), tmp_path / "last"], exports, exports[1:], strict=False):
        with Memory(place) as memory:
            assert memory.ingest(source).added == 2
            memory.export(export)
    assert len({export.read_bytes() for export in exports}) == 1


def test_the_command_line_hooks_and_mcp_take_a_url(new_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url, prompt = new_url(), {"hook_event_name": "UserPromptSubmit", "session_id": "hooked", "cwd": str(tmp_path)}
    Path("run.jsonl").write_text('{"session": "imported", "action": "make"}')
    said = [graphmem("sessions", "--db", url), graphmem("ingest", "run.jsonl", GRAPHMEM_DB=url)]
    assert "there is no memory in postgresql://" in said[0] and "The memory is in postgresql://" in said[1]
    said += [graphmem("hook", "claude-code", "--db", url, given=json.dumps(prompt | {"prompt": "by flag"}))]
    said += [graphmem("hook", "claude-code", given=json.dumps(prompt | {"prompt": "by variable"}), GRAPHMEM_DB=url)]
    said += [graphmem("hook", "claude-code", "--db", url, given="not JSON")]

    async def ask():
        server = StdioServerParameters(command=GRAPHMEM[0], args=[*GRAPHMEM[1:], "mcp", "--cypher", "--db", url])
        async with Client(server.model_copy(update={"env": dict(os.environ)})) as client:
            return await client.call_tool("query_graph", {"query": "MATCH (s:Step) RETURN s.gist"})

    answer = asyncio.run(ask()).content[0].text
    assert all(gist in answer for gist in ("make", "by flag", "by variable"))
    assert list(Path().iterdir()) == [Path("run.jsonl")]
    assert "hook-error.json" in [file.name for file in local_files()]
    kept = [*said, *map(str, local_files()), *(file.read_text(errors="replace") for file in local_files())]
    assert not any(f":{urlsplit(url).password}@" in text for text in kept)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@{server}/postgres",
        "postgres://me@{server}/postgres?password=hunter2",
        "postgresql://me@{server}/postgres?password=a&hunter2",
        "postgresql://me:a@hunter2@{server}/postgres",
        "postgresql://me:hunter2/a@{server}/postgres",
        "postgresql://me:hunter2%zz@{server}/postgres",
        "postgresql://me:hunter2 a@{server}/postgres",
        "postgresql://me:hunter2@{server}/postgres?schema=a;b",
        "postgresql+psycopg://me:hunter2@{server}/postgres",
        "/tmp/postgresql:/me:hunter2@{server}/postgres",
        "user=me password=hunter2",
    ],
)
@pytest.mark.parametrize("given_as", [str, Path])
def test_no_error_gives_a_password_away(new_url, postgres, url, given_as, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = given_as(url.format(server=f"{postgres.info.host}:{postgres.info.port}"))
    with pytest.raises(GraphmemError, match="postgresql://") as caught:
        Memory(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert list(Path().iterdir()) == local_files() == []


@pytest.mark.parametrize(
    "rest", ["me:pw@db:5432/shop", "db/shop?sslmode=require", "/shop?host=/run/db", "/shop", "me@db"]
)
def test_a_url_survives_being_taken_for_a_path(rest):
    assert server_of(Path(f"postgresql://{rest}")).url == f"postgresql://{rest}"


def test_a_new_password_keeps_the_local_folder():
    one, same, other = (server_of(f"postgresql://me:{end}") for end in ("a@db/shop", "b@db/shop", "a@db/shop?schema=x"))
    assert one.folder == same.folder != other.folder


def test_without_psycopg_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "graphmem.journal.backends.postgres", raising=False)
    with pytest.raises(GraphmemError, match=r"^postgresql://me@db.invalid/shop needs psycopg.*psycopg\[binary\]"):
        Memory("postgresql://me:hunter2@db.invalid/shop")


def test_a_name_too_long_for_an_index_is_refused_alone(new_url, save):
    with Memory(new_url()) as memory:
        report = memory.ingest(save([{"session": name, "action": "ls"} for name in (os.urandom(4000).hex(), "s")]))
        assert report.added == 1 and "its session is longer than the limit" in report.skipped[0].reason
        with pytest.raises(BadInput, match="its id is longer"):
            memory.session("s").say("user", "hi", id="é" * 401)


def test_a_newer_format_is_refused_also_by_those_who_had_it_open(new_url, postgres):
    url = new_url()
    with Memory(url) as memory:
        postgres.execute(f"UPDATE {server_of(url).schema}.format SET version = 99")
        for use in (lambda: Memory(url), lambda: memory.session("s").say("user", "hi")):
            with pytest.raises(GraphmemError, match=r"format 99.*upgrade graphmem"):
                use()
    assert postgres.execute(f"SELECT count(*) FROM {server_of(url).schema}.records").fetchone() == (0,)
