"""Writing as a user, forgetting one, and keeping a memory to one project."""

import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest
from readable import readable_bytes
from users.story import QUESTION, SECRET, SHARED_CHANGE, tell

from graphmem import Memory
from graphmem.errors import BadInput, NotFound
from graphmem.users import folders
from graphmem.world.extracted_step import ExtractedStep

CHAT = [{"role": "user", "content": "hello"}, {"role": "assistant", "content": "Hello."}]


def exported(memory):
    memory.export(text := io.StringIO())
    return text.getvalue()


def texts(memory):
    return [step.text for step in memory.steps()]


@pytest.mark.parametrize("user", ["", " ", True, 1.5, {"id": 1}, "\ud800"])
def test_a_name_that_is_none_does_not_open_the_operators_view(memory, tmp_path, user):
    for way in (memory.for_user, lambda user: memory.session("s", user=user), lambda user: Memory(tmp_path, user=user)):
        with pytest.raises(BadInput, match="user"):
            way(user)
    with pytest.raises(BadInput):
        memory.for_user(None)


def test_any_id_names_its_own_user(place):
    names = [7, UUID(int=7), "Ada", "ada", "ada ", "a'; --", "../x", "100%?", "\0", "\x010", "ada@example.com", "é"]
    with Memory(place) as memory:
        for name in names:
            memory.session("chat", user=name).say("user", repr(name))
        assert [texts(memory.for_user(str(name))) for name in names] == [[repr(name)] for name in names]
        assert [step.user for step in memory.steps()] == list(map(str, names))


def test_users_may_have_sessions_and_words_alike(place, tmp_path):
    (file := tmp_path / "chat.json").write_text(json.dumps(CHAT))
    with Memory(place) as memory:
        for user in map(memory.for_user, ("ada", "ben")):
            assert len(user.session("chat").extend(CHAT)) == user.ingest(file).added == 2
            assert user.session("chat").extend(CHAT) == [] and user.ingest(file).added == 0
        assert memory.for_user("ada").forget(session="chat") == 2
        assert (memory.for_user("ada").count(), memory.for_user("ben").count()) == (2, 4)
        (file := tmp_path / "more.jsonl").write_text('{"session": "chat", "role": "user", "text": "more"}')
        assert (memory.for_user("ada").ingest(file).added, memory.for_user("ben").ingest(file).added) == (0, 1)


def test_a_step_with_no_user_in_a_users_session_is_that_users(memory):
    memory.session("chat", user="ada").extend(CHAT)
    memory.session("chat").say("user", "one")
    memory.session("chat").extend([*CHAT, {"role": "user", "content": "one"}, {"role": "user", "content": "two"}])
    memory.session("notices").say("user", "for all")
    assert texts(memory.for_user("ada")) == ["hello", "Hello.", "one", "two", "for all"]
    assert texts(memory.for_user("ben")) == ["for all"]


def test_closing_a_users_memory_leaves_the_one_that_it_came_from_open(memory):
    with memory.for_user("ada") as ada:
        ada.session("chat").say("user", "hello")
    assert memory.count() == 1


def test_an_export_and_a_backup_keep_whose_each_record_is(place, tmp_path):
    with Memory(place) as memory, Memory(tmp_path / "copy") as copy:
        tell(memory, tmp_path)
        memory.export(tmp_path / "all.jsonl"), memory.backup(tmp_path / "backup")
        copy.ingest(tmp_path / "all.jsonl")
        with Memory(tmp_path / "backup") as backup:
            for user in ("ada", "ben"):
                assert len({exported(one.for_user(user)) for one in (memory, copy, backup)}) == 1
            assert SECRET not in exported(backup.for_user("ben")) and SECRET in exported(backup.for_user("ada"))


def test_forgetting_a_user_leaves_nothing_of_them_in_any_file(place, tmp_path):
    with Memory(place) as memory:
        tell(memory, tmp_path)
        memory.session("own", user=f"{SECRET}@example.com").say("user", "hello")
        memory.export(tmp_path / "before.jsonl")
        for reader in (memory, memory.for_user("ada"), memory.for_user("ben")):
            reader.prefetch("payroll"), reader.search("payroll"), reader.cypher("MATCH (s:Step) RETURN count(s)")
        before = exported(memory.for_user("ben"))

        assert memory.forget(user="ada") == 21
        assert memory.for_user(f"{SECRET}@example.com").forget(user=f"{SECRET}@example.com") == 1
        files = [file for file in memory._journal.folder.rglob("*") if file.is_file()]
        for gone in (SECRET, SHARED_CHANGE):
            assert [file.name for file in files if gone.encode() in readable_bytes(file).lower()] == []
        assert memory.ingest(tmp_path / "before.jsonl").added == 0
        assert SECRET not in exported(memory) and exported(memory.for_user("ben")) == before
        assert memory.for_user("ben").count() == 5
        with pytest.raises(NotFound, match="'ada'"):
            memory.forget(user="ada")


def test_files_that_were_derived_on_another_machine_go_at_its_next_read(new_url, tmp_path, monkeypatch):
    with Memory(url := new_url()) as here:
        here.session("chat", user="ada").say("user", SECRET)
        assert here.for_user("ada").search(SECRET)
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
        with Memory(url) as there:
            assert there._journal.folder != here._journal.folder
            there.forget(user="ada")
        here.count()
        files = [file for file in here._journal.folder.rglob("*") if file.is_file()]
        assert [file.name for file in files if SECRET.encode() in readable_bytes(file)] == []


def test_users_read_and_write_while_others_are_forgotten(place, monkeypatch):
    def work(user):
        own = memory.for_user(user)
        for turn in range(3):
            own.session("chat").record("set_flag", {"name": f"flag_{turn}", "note": f"by {user}"}, "ok")
            assert [step.args["note"] for step in own.steps("chat", k=9)] == [f"by {user}"] * (turn + 1)
            assert own.count(contains="by ") == turn + 1
        return memory.forget(user=user) if user % 2 else 0

    monkeypatch.setattr(folders, "KEPT", 2)
    with Memory(place) as memory, ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(8))) == 12
        assert memory.for_user("ben").count() == memory.count() == 12


def test_only_the_latest_readers_keep_derived_files(memory, monkeypatch):
    monkeypatch.setattr(folders, "KEPT", 3)
    for user in [*range(8), 0]:
        memory.session("chat", user=user).say("user", f"I am {user}", id=f"id {user}", time="2026-03-02")
        assert [step.text for step in memory.for_user(user).steps(k=9)] == [f"I am {user}"]
    assert len(list(memory._journal.views_folder.glob("*/"))) == 3


def test_what_is_nobodys_is_derived_once_and_gives_the_same_answers(memory, tmp_path, monkeypatch):
    def answers(user):
        reader = memory.for_user(user)
        return reader.steps(k=99), reader.search("quote"), reader.trace_cause(QUESTION), str(reader.prefetch("quote"))

    for time in ("2026-03-01", "2026-03-02T09:10", "2026-03-03"):
        memory.session(time).record("get_product", {"sku": "SKU-7"}, '{"sku": "SKU-7", "stock": 1}', time=time)
    tell(memory, tmp_path)
    from_nothing = answers("ada"), answers("ben")
    shutil.rmtree(memory._journal.views_folder)
    monkeypatch.setattr("graphmem.memory._WORTH_COPYING", 1)
    assert (answers("ada"), answers("ben")) == from_nothing

    memory.session("own", user="eve").say("user", "hello")
    derived, extract = [], ExtractedStep.of
    monkeypatch.setattr(ExtractedStep, "of", lambda record, *rest: derived.append(record) or extract(record, *rest))
    assert memory.for_user("eve").count() == 5
    assert {record["session"] for record in derived} == {"own", "another user"}


def test_a_users_read_leaves_another_users_snapshots_alone(memory, tmp_path):
    (folder := tmp_path / "app").mkdir()
    adas = memory.session("a", watch=folder, user="ada")
    (folder / "a.txt").write_text("one\n")
    adas.record("bash", {"command": "sh make.sh"}, "", cwd=folder)
    kept = sorted((memory._journal.folder / "snapshots").rglob("*"))
    assert memory.for_user("ben").count() == 0
    assert sorted((memory._journal.folder / "snapshots").rglob("*")) == kept


def test_one_users_facts_do_not_retire_anothers(memory):
    memory.remember("The refund window is 30 days.")
    for user, city in (("ada", "Lisbon"), ("ben", "Leeds"), ("eve", "Lisbon")):
        memory.session("chat", user=user).say("user", f"I live in {city}.")
    memory.session("later", user="ben").say("user", "I moved to York. The refund window is now 60 days.")
    held = sorted((fact.user or "", fact.text) for fact in memory.facts(k=None))
    assert [user for user, text in held if "Lisbon" in text] == ["ada", "eve"]
    assert [user for user, text in held if "days" in text] == ["", "ben"]
    assert not any("Leeds" in text for _, text in held)
    assert not any(fact.conflicts for fact in memory.facts("where do I live?"))
    assert {fact.text for fact in memory.for_user("ada").facts(k=None)} == {t for u, t in held if u in ("", "ada")}


def test_what_the_operator_does_to_a_users_fact_stays_that_users(memory):
    memory.session("chat", user="ada").say("user", "I live in Lisbon.")
    [lisbon] = memory.facts()
    porto = memory.pin(memory.remember("I live in Porto.", replaces=lisbon))
    assert [(fact.id, fact.user, fact.pinned) for fact in memory.for_user("ada").facts()] == [(porto.id, "ada", True)]
    assert exported(memory.for_user("ben")) == ""


def test_a_model_that_reads_facts_is_shown_one_user_at_a_time(tmp_path):
    prompts = []
    with Memory(tmp_path, llm=lambda prompt: prompts.append(prompt) or '{"facts": []}') as memory:
        memory.for_user("ada").remember("My bank is in Lisbon.")
        for user, city in (("ada", "Lisbon"), ("ben", "Leeds"), ("ada", "Lisbon")):
            memory.session(user, user=user).say("user", f"I live in {city}, near the river.")
        memory.facts()
        assert prompts and all(("Lisbon" in prompt) != ("Leeds" in prompt) for prompt in prompts)
        assert '"extraction"' in exported(memory.for_user("ben")) and exported(memory.for_user("eve")) == ""


def test_a_memory_of_one_project_exports_and_queries_only_that(tmp_path):
    every_text = "MATCH (n) WHERE n.gist IS NOT NULL OR n.name IS NOT NULL RETURN coalesce(n.gist, n.name) AS text"
    with Memory(tmp_path) as memory, Memory(tmp_path, project="shop") as shop:
        for name in ("shop", SECRET):
            memory.session(name).record("write_file", {"path": f"{name}.txt", "content": "x"}, "ok", cwd=f"/srv/{name}")
            with Memory(tmp_path, project=name) as one:
                one.remember(f"The owner is {name}.")
        assert [row["text"] for row in shop.cypher(f"{every_text} ORDER BY text")] == [
            "shop.txt",
            "write_file shop.txt",
        ]
        shop.session("more").say("user", "later")
        assert {"text": "later"} in shop.cypher(every_text) and SECRET in str(memory.cypher(every_text))
        assert len(exported(shop).splitlines()) == 3 and SECRET not in exported(shop)
