import pytest

from graphmem import Memory
from graphmem.errors import BadInput, NotFound


def shell(session, id, command, output=""):
    session.record("bash", {"command": command}, output, exit_code=0, id=id)


@pytest.fixture
def config(memory):
    session = memory.session("work")
    session.say("user", "tune the pool", id="ask")
    shell(session, "read", "cat conf/app.ini", "[db]\npool = 24\n")
    shell(session, "idle", "ls")
    shell(session, "edit", "sed -i 's/pool = 24/pool = 6/' conf/app.ini")
    return session


def test_a_file_at_each_step(memory, config):
    assert memory.state("conf/app.ini", at="idle").text == "[db]\npool = 24"
    now = memory.state("app.ini")
    assert (now.resource, now.step.id, now.how, now.whole) == ("conf/app.ini", "edit", "edited", True)
    assert now.text == "[db]\npool = 6"
    assert [(diff.line, diff.removed, diff.added) for diff in now.diff] == [(2, ("pool = 24",), ("pool = 6",))]


def test_a_change_made_outside_does_not_rewrite_the_past(memory, config):
    shell(config, "reread", "cat conf/app.ini", "[db]\npool = 9\n")
    shell(config, "remove", "rm conf/app.ini")
    assert [(state.step.id, state.how, state.text) for state in memory.history("conf/app.ini").states] == [
        ("read", "seen", "[db]\npool = 24"),
        ("edit", "edited", "[db]\npool = 6"),
        ("reread", "outside", "[db]\npool = 9"),
        ("remove", "deleted", ""),
    ]
    last = memory.history("conf/app.ini", at="reread", k=2)
    assert (last.earlier, [state.step.id for state in last.states]) == (1, ["edit", "reread"])


def test_errors_say_what_to_ask_instead(memory, config):
    shell(config, "other", "echo x > test/app.ini")
    with pytest.raises(BadInput, match=r"conf/app\.ini, test/app\.ini"):
        memory.state("app.ini")
    with pytest.raises(NotFound, match=r"did you mean 'conf/app\.ini'"):
        memory.state("conf/ap.ini")
    with pytest.raises(NotFound, match="first shows at read"):
        memory.state("conf/app.ini", at="ask")
    with pytest.raises(NotFound, match="no step has the id"):
        memory.state("conf/app.ini", at="never")
    for odd in ('"', "*", "a\0b", "NEAR(", " "):
        with pytest.raises((NotFound, BadInput)):
            memory.state(odd)


def test_a_record(memory):
    session = memory.session("support")
    session.record("get_order", {"order_id": "ord_12"}, {"id": "ord_12", "city": "Oslo"}, id="get")
    session.record("update_order", {"order_id": "ord_12", "city": "Bergen"}, "ok", id="set")
    assert "city = Oslo" in memory.state("ord_12", at="get").text
    assert "city = Bergen" in memory.state("ord_12").text


def test_the_state_that_the_caller_records(memory):
    session = memory.session("game")
    session.record("move", "north", state={"player": {"hp": 9, "bag": {"key": 1}}}, id="a")
    session.record("move", "east", state={"player": {"hp": 9, "bag": {"key": 1}}}, id="b")
    session.record("unlock", "gate", state={"player": {"hp": 7, "bag": {}}}, id="c")
    session.record("look", state={"weather": "rain"}, id="d")
    assert [(state.step.id, state.value) for state in memory.history("hp").states] == [("a", 9), ("c", 7)]
    assert memory.state("player.hp").diff[0].removed == ("9",)
    assert memory.state("bag", at="b").value == {"key": 1}
    assert (memory.state("key").how, memory.state("key").step.id) == ("deleted", "c")
    assert memory.state("state").value == {"weather": "rain"}


def test_an_object_in_a_world(memory):
    session = memory.session("house")
    menu = "\n\nYou can: drop mug 1, " + ", ".join(f"go to shelf {n}" for n in range(9))
    for id, action, seen in [
        ("a", "go to desk 1", "On the desk 1 is a mug 1."),
        ("b", "take mug 1", "You pick up the mug 1." + menu),
        ("c", "go to sink 1", "In the sink 1 is a mug 12." + menu),
        ("d", "put mug 1 in sink 1", "Done."),
    ]:
        session.record("action", {"command": action}, seen, id=id)
    assert [(state.step.id, state.how, state.text) for state in memory.history("Mug 1").states] == [
        ("a", "seen", "On the desk 1 is a mug 1."),
        ("b", "acted on", "You pick up the mug 1."),
        ("d", "acted on", "Done."),
    ]
    assert memory.state("mug 1", at="c").step.id == "b"


def test_a_part_of_a_page_and_a_word_without_spaces(memory):
    session = memory.session("shop")
    session.record("action", {"command": "click 3"}, "page\n  list 'Basket'\n    tea\n  footer\n购物车是空的")
    session.record("action", {"command": "click 4"}, "page\n  list 'Basket'\n    tea\n    jam\n  footer")
    assert memory.state("basket").text == "list 'Basket'\n    tea\n    jam"
    assert memory.state("basket").diff[0].added == ("    jam",)
    assert memory.state("购物车").text == "购物车是空的"


def test_projects_do_not_share_a_history(memory, tmp_path):
    shell(memory.session("one", project="b"), "b1", "echo b > notes.txt")
    shell(memory.session("two", project="a"), "a1", "echo a > notes.txt")
    assert [state.text for state in memory.history("notes.txt").states] == ["a"]
    assert memory.state("notes.txt", at="b1").text == "b"
    with Memory(tmp_path / "memory", project="b") as only_b:
        assert only_b.state("notes.txt").text == "b"
        with pytest.raises(NotFound):
            only_b.state("notes.txt", at="a1")
