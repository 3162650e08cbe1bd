"""Secrets across steps, processes, memories and changes of the rules."""

import json
import re
import subprocess

import pytest
from formats.builders import chat, exchange
from journal.test_forget import on_disk
from readable import readable_bytes

from graphmem import Memory
from graphmem.formats.hosts import Hosts
from graphmem.journal import cleaning, tombstones
from graphmem.journal.extend import steps_in
from graphmem.journal.folder import open_journal
from graphmem.journal.redaction import PLACEHOLDER, same_but_for_secrets
from graphmem.journal.redaction.placeholders import unkeyed_placeholder

SECRET, TICKET = "Vx7#kq2" + "Lm9w", "acme_" + "0f" * 8
RULE = "[secrets.rules.acme]\nkeywords = ['acme_']\npattern = 'acme_[0-9a-z]{16}'\n"
RUN = [chat("user", f"use {TICKET}"), *exchange("c", f"PASSWORD={SECRET} ./up", f"{SECRET} ok for {TICKET}")]


@pytest.fixture
def packs(tmp_path):
    (tmp_path / "packs").mkdir()
    return tmp_path / "packs"


def saved(folder, messages):
    (folder / "run.json").write_text(json.dumps(messages))
    return folder / "run.json"


def everything_in(folder):
    """The bytes of every file, and of every object in a snapshot."""
    objects = [
        subprocess.check_output(["git", "--git-dir", notes.parent, "cat-file", "--batch-all-objects", "--batch"])
        for notes in folder.rglob("notes.json")
    ]
    return b"".join([*objects, *(readable_bytes(file) for file in folder.rglob("*") if file.is_file())]).decode(
        "latin-1"
    )


@pytest.mark.parametrize("form", ["+ connect app {}", "app:{}@db", "a\\n{}", "-p{}", "'{}'.", "x\n-p{} y"])
def test_a_value_found_once_is_hidden_from_then_on_in_its_session_without_being_stored(place, form):
    with Memory(place) as first, Memory(place) as second:
        found = first.session("s").record("bash", {"command": f"DB_PASSWORD={SECRET} ./up"}, form.format(SECRET))
        later = second.session("s").say("assistant", form.format(SECRET))
        assert found.observation == later.text == form.format(re.search(PLACEHOLDER, found.args["command"])[0])
        assert SECRET.encode() not in on_disk(first._journal)


def test_a_value_is_found_again_when_it_is_escaped_or_has_spaces(memory):
    memory.session("s").say("user", f'password = "{SECRET}"\npassphrase = "4 green hats"')
    said = memory.session("s").say("user", f"?q={SECRET.replace('#', '%23')} and 4 green hats").text
    assert re.sub(PLACEHOLDER, "#", said) == "?q=# and #"


def test_a_password_that_is_an_ordinary_word_is_hidden_only_where_it_is_set(memory):
    step = memory.session("s").record("bash", {"command": "POSTGRES_PASSWORD=postgres run postgres"}, "postgres is up")
    assert re.sub(PLACEHOLDER, "#", step.args["command"]) == "POSTGRES_PASSWORD=# run postgres"
    assert step.observation == "postgres is up"


@pytest.mark.parametrize("word", ["dragon", "Tiger", "hunter2", "WINTER", "red-panda", "blueFox", "kiwi", "482913"])
def test_a_short_password_is_hidden_where_it_repeats(memory, word):
    session = memory.session("s")
    first = session.record("bash", {"command": f"DB_PASSWORD={word} ./up"}, f"connecting with {word}.", cwd="/srv/shop")
    later = session.say("assistant", f"I typed {word}, not {word}fly")
    assert (
        re.sub(PLACEHOLDER, "#", f"{first.observation} {later.text}") == f"connecting with #. I typed #, not {word}fly"
    )


@pytest.mark.parametrize("name", ["shop", "shop_db", "kiosk", "Admin", "testing", "8080"])
def test_a_password_that_also_names_something_does_not_hide_that_name(memory, name):
    session = memory.session("s")
    first = session.record("bash", {"command": f"DB_PASSWORD={name} python kiosk.py"}, cwd="/srv/shop")
    assert re.sub(PLACEHOLDER, "#", first.args["command"]) == "DB_PASSWORD=# python kiosk.py"
    assert session.record("bash", {"command": f"restart {name}"}).args == {"command": f"restart {name}"}


def test_a_late_result_that_shows_a_secret_takes_it_out_of_its_call(journal):
    journal.append([{"id": "a", "session": "s", "tool": "bash", "args": {"command": f"./up {SECRET}"}}])
    assert journal.append([{"id": "a", "observation": f"password={SECRET}"}]).completed == 1
    assert SECRET not in str(journal.steps())


def test_extend_learns_secrets_and_lines_up_with_a_step_stored_before_one_was_known(memory):
    session, messages = memory.session("s"), [chat("user", f"try {SECRET}")]
    session.extend(messages)
    for more in (chat("user", f"password={SECRET}"), chat("user", f"again {SECRET}")):
        messages.append(more)
        [added] = session.extend(messages)
        assert SECRET not in added.text
    assert session.extend(messages) == []


def test_messages_that_differ_only_in_their_secret_are_two_steps(memory):
    for secret in (SECRET, SECRET[::-1]):
        assert len(memory.session("s").extend([chat("user", f"password={secret}")])) == 1


def test_each_memory_and_scope_has_its_own_key_which_a_backup_keeps_and_an_export_lacks(new_place, tmp_path):
    def said(memory):
        return memory.session("s").say("user", f"password={SECRET}").text

    with Memory(place := new_place()) as memory, Memory(place, "other") as tenant, Memory(new_place()) as other:
        assert len({said(memory), said(tenant), said(other), f"password={unkeyed_placeholder(SECRET)}"}) == 4
        memory.backup(tmp_path / "copy"), memory.export(tmp_path / "steps.jsonl")
        [(seed,)] = memory._journal._db.run("SELECT seed FROM secret_key")
        assert seed not in (tmp_path / "steps.jsonl").read_text()
        with Memory(tmp_path / "copy") as copy:
            assert SECRET not in copy.session("s").say("user", SECRET).text
            assert said(copy) == said(memory)


@pytest.mark.parametrize("export_first", [True, False])
def test_an_export_and_its_transcript_make_one_run_in_another_memory(memory, tmp_path, export_first):
    memory.ingest(run := saved(tmp_path, RUN)), memory.export(export := tmp_path / "steps.jsonl")
    with Memory(tmp_path / "other") as other:
        reports = [other.ingest(file) for file in ([export, run] if export_first else [run, export])]
        assert [(report.added, report.skipped) for report in reports] == [(2, []), (0, [])]


def test_an_unkeyed_placeholder_in_an_old_export_becomes_this_memorys_own(memory):
    texts = [f"password={secret}" for secret in (SECRET, unkeyed_placeholder(SECRET))]
    assert len({memory.session("s").say("user", text).text for text in texts}) == 1


@pytest.mark.parametrize("how", ["ingest", "extend"])
def test_a_new_rule_cleans_the_journal_and_doubles_nothing(place, packs, tmp_path, how):
    def store(memory, messages):
        memory.ingest(saved(tmp_path, messages)) if how == "ingest" else memory.session("s").extend(messages)

    with Memory(place, packs=packs) as memory:
        store(memory, RUN), memory.remember(f"The ticket is {TICKET}.")
        ids = [step.id for step in memory.steps()]
    (packs / "acme.toml").write_text(RULE)
    with Memory(place, packs=packs) as memory:
        assert TICKET.encode() not in on_disk(memory._journal)
        store(memory, [*RUN, chat("user", "thanks")])
        assert [step.id for step in memory.steps()][:-1] == ids


def test_a_forgotten_step_stays_forgotten_under_a_new_rule(memory):
    memory.forget(step=memory.session("s").extend(RUN)[0].id)
    memory._journal.packs.mkdir(exist_ok=True)
    (memory._journal.packs / "acme.toml").write_text(RULE)
    assert memory.session("s").extend(RUN) == []


def test_a_step_that_was_forgotten_before_placeholders_had_a_key_stays_forgotten(memory):
    text = f"PASSWORD={{}} MONGO_PASS={SECRET}"  # the rules of that day missed the second
    [old] = steps_in([chat("user", text.format(unkeyed_placeholder("hunter2")))], Hosts())
    memory._journal.append([tombstones.of_step(old | {"session": "s"})])
    assert memory.session("s").extend([chat("user", text.format("hunter2"))]) == []
    assert len(memory.session("s").extend([chat("user", text.format("hunter3"))])) == 1


def test_what_a_writer_with_fewer_rules_stores_is_cleaned_too(place, packs):
    (packs / "acme.toml").write_text(RULE)
    with Memory(place, packs=packs) as strict, Memory(place) as lax:
        for memory in (strict, lax, strict, lax):
            memory.session("s").say("user", TICKET)
            assert TICKET not in str(strict.steps())


def test_cleaning_goes_on_where_a_deadline_stopped_it(place, packs, monkeypatch):
    monkeypatch.setattr(cleaning, "PAGE", 2)
    journal = open_journal(place, "default", packs)
    journal.append([{"id": str(n), "session": "s", "role": "user", "text": TICKET} for n in range(5)])
    (packs / "acme.toml").write_text(RULE)
    for left in (3, 1):
        with pytest.raises(TimeoutError):
            journal.clean(deadline=0)
        assert str(journal.steps()).count(TICKET) == left
    assert journal.clean() and not journal.clean() and TICKET not in str(journal.steps())
    journal.close()


def test_a_new_rule_cleans_snapshots_and_derived_files_and_blames_no_step(packs, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    (shop / "first.txt").write_text(f"{TICKET}\n")
    with Memory(tmp_path / "memory", packs=packs) as memory:
        session = memory.session("s", watch=shop)
        (shop / "second.txt").write_text(f"a\n{TICKET}\n")
        session.record("bash", {"command": f"./fetch {TICKET}"}, TICKET, 0)
        memory.catch_up()
    (packs / "acme.toml").write_text(RULE)
    with Memory(tmp_path / "memory", packs=packs) as memory:
        assert TICKET not in everything_in(tmp_path / "memory")
        (shop / "third.txt").write_text("b\n")
        memory.session("s", watch=shop).record("bash", {"command": "./more"}, id="more")
        [step] = memory._journal.steps(ids=["more"])
        assert [change["path"] for change in step["changed"]] == ["third.txt"] and not step.get("outside")
        assert TICKET not in everything_in(tmp_path / "memory")


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("a # b", "a secret words b", True),
        ("a # b two", "a one b #", True),
        ("a # b", "a one c", False),
        ("a=# up b=#", "a=# down b=#", False),
        ("a #", "a ", False),
        ("#", "one\ntwo", False),
    ],
)
def test_a_placeholder_stands_for_part_of_one_line(first, second, is_same):
    first, second = (text.replace("#", "REDACTED_0123456abc") for text in (first, second))
    assert same_but_for_secrets(first, second) == same_but_for_secrets(second, first) == is_same


@pytest.mark.parametrize("words", ["sleepy" + "badger", "purple monkey " + "dishwasher"])
def test_a_password_of_plain_words_is_hidden_where_it_repeats(memory, words):
    session = memory.session("s")
    session.record("bash", {"command": f"DB_PASSWORD='{words}' ./up"})
    assert re.fullmatch(
        f"try {PLACEHOLDER} in /srv/sleepybadger/app",
        session.say("assistant", f"try {words} in /srv/sleepybadger/app").text,
    )
