"""No id or name lets its reader test a guess at a secret."""

import io
import json

import pytest
from formats.builders import chat, exchange
from journal.test_cleaning import RULE, TICKET

from graphmem import Memory
from graphmem.journal.importing.hook_pairing import from_hook
from graphmem.journal.secrets import Secrets

RIGHT, WRONG = "Vx7#kq2" + "Lm9w", "Tq4#zr8" + "Hn2c"


def conversation(secret):
    opening = chat("user", f"the password is {secret} for {TICKET}")
    return [opening, *exchange("c", f"./up {secret}", f"took {secret}"), chat("assistant", f"I used {secret}")]


def native(secret):
    step = {
        "session": "s",
        "tool": "bash",
        "args": {"command": f"PASSWORD={secret} ./up {TICKET}"},
        "observation": "ok",
    }
    return [step, {"session": "s", "role": "assistant", "text": f"I used {secret}"}, step]


def benchmark_run(secret):
    steps = [{"step_id": 1, "source": "user", "message": f"the password is {secret} for {TICKET}"}]
    return {"schema_version": "ATIF-v1.2", "agent": {"name": "a"}, "steps": steps}


def ingest(memory, folder, content):
    file = folder / f"{len(list(folder.glob('*.json')))}.json"  # a new file, so that it is read again
    file.write_text(json.dumps(content))
    assert not memory.ingest(file).skipped


def exported(memory):
    memory.export(text := io.StringIO())
    return text.getvalue()


def names(memory):
    records = map(json.loads, exported(memory).splitlines())
    return [[record.get(name) for name in ("id", "session", "repo", "parent")] for record in records]


WAYS = {
    "chat file": lambda memory, folder, secret: ingest(memory, folder, conversation(secret)),
    "native file": lambda memory, folder, secret: ingest(memory, folder, native(secret)),
    "benchmark run": lambda memory, folder, secret: ingest(memory, folder, benchmark_run(secret)),
    "extend": lambda memory, folder, secret: memory.session("s").extend(conversation(secret)),
    "page": lambda memory, folder, secret: memory.page(conversation(secret), budget=10_000),
}
every_way = pytest.mark.parametrize("write", WAYS.values(), ids=WAYS)


@every_way
def test_a_wrong_guess_gives_the_same_names_as_the_right_one(tmp_path, write):
    with Memory(tmp_path / "owner") as owner, Memory(tmp_path / "guesser") as guesser:
        write(owner, tmp_path, RIGHT)
        write(guesser, tmp_path, WRONG)
        assert names(owner) == names(guesser) != []


@every_way
@pytest.mark.parametrize("is_from_before_aliases", [False, True])
def test_steps_keep_their_names_through_a_new_rule_and_a_forget(tmp_path, monkeypatch, write, is_from_before_aliases):
    with Memory(tmp_path / "memory") as memory, monkeypatch.context() as patch:
        if is_from_before_aliases:
            patch.setattr(Secrets, "blanked", lambda self, records, session=None: records)
        write(memory, tmp_path, RIGHT)
        memory.forget(step=memory.steps()[0].id)
        before = names(memory)
    (tmp_path / "memory/packs").mkdir(exist_ok=True)
    (tmp_path / "memory/packs/acme.toml").write_text(RULE)
    with Memory(tmp_path / "memory") as memory:
        write(memory, tmp_path, RIGHT)
        assert names(memory) == before


@every_way
def test_an_export_and_its_source_make_one_copy_in_another_memory(tmp_path, write):
    with Memory(tmp_path / "first") as first, Memory(tmp_path / "second") as second:
        write(first, tmp_path, RIGHT)
        first.export(tmp_path / "steps.jsonl")
        second.ingest(tmp_path / "steps.jsonl")
        write(second, tmp_path, RIGHT)
        assert names(second) == names(first)


@pytest.mark.parametrize(("content", "count"), [(conversation, 6), (native, 6)])
def test_steps_that_differ_only_in_a_secret_stay_apart(memory, tmp_path, content, count):
    for secret in (RIGHT, WRONG, RIGHT, WRONG):
        ingest(memory, tmp_path, content(secret))
    assert len(memory.steps()) == count


def test_a_hook_s_id_for_a_message_needs_the_key(new_journal):
    said, journal = {"id": "hash", "session": "s", "role": "user", "text": RIGHT}, new_journal()
    assert from_hook(journal, said)["id"] == from_hook(journal, said)["id"] != from_hook(new_journal(), said)["id"]
