import subprocess
import sys
from datetime import date, datetime

import pytest
from readable import readable_bytes
from stories import Story

from graphmem import Memory
from graphmem.errors import BadInput, NotFound
from graphmem.recall import dates, embedders, scores, search, select, signals
from graphmem.recall.embedders import load_embedder


def ids(steps):
    return [step.id for step in steps]


def idle(session, count, start=0):
    for n in range(start, start + count):
        session.record("bash", {"command": f"sleep {n}"}, f"slept {n}", id=f"nap{n}x")


@pytest.fixture
def by_words(monkeypatch):
    """As when the model cannot be downloaded. Then only words and the graph can explain a result."""
    monkeypatch.setattr(embedders, "load_embedder", lambda name: None)


def test_meaning_finds_what_shares_no_word(memory):
    if load_embedder(None) is None:
        pytest.skip("the embedding model cannot be downloaded")
    session = memory.session("s")
    idle(session, 5)
    session.say("user", "My puppy is ill and needs a vet", id="wanted")
    idle(session, 5, 5)
    assert ids(memory.search("sick dog", k=1)) == ["wanted"]


def test_words_are_found_anywhere_in_a_long_result(memory, by_words):
    session = memory.session("s")
    session.record("bash", {"command": "make"}, "noise\n" * 2000 + "db.pool_size exceeded\n" + "noise\n" * 2000, id="w")
    idle(session, 3)
    assert ids(memory.search("db.pool_size")) == ["w", "nap0x"]
    assert memory.search("giraffe") == []


@pytest.mark.parametrize(
    ("text", "other", "question"),
    [
        ("我们把数据库连接池改小了", "今天的天气很好", "连接"),
        ("我们把数据库连接池改小了", "今天的天气很好", "谁改了连接池？"),
        ("ฉันเปลี่ยนรหัสผ่านของฐานข้อมูลแล้ว", "วันนี้อากาศดีมาก", "รหัสผ่าน"),
        ("ខ្ញុំបានប្តូរពាក្យ\u200bសម្ងាត់នៃមូលដ្ឋានទិន្នន័យ", "ថ្ងៃនេះអាកាសធាតុល្អ", "ពាក្យសម្ងាត់"),
        ("サーバーを再起動しました", "今日はいい天気", "ｻｰﾊﾞｰ"),
        ("把redis重启了", "今天的天气很好", "Redis"),
        ("Le cafe\u0301 est fermé", "Il fait beau", "CAFÉ"),
    ],
)
def test_any_script_is_searchable(memory, by_words, text, other, question):
    memory.session("a").say("user", text, id="wanted")
    memory.session("b").say("user", other)
    assert ids(memory.search(question, k=1)) == ["wanted"]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("What happened at step 12?", {12}),
        ("Compare turns 3 and 17", {3, 17}),
        ("Between step 4 and step 7?", {4, 5, 6, 7}),
        ("Steps 4–6, and step 20", {4, 5, 6, 20}),
        ("What did nap9x do?", {9}),
    ],
)
def test_named_steps_come_first_and_their_neighbours_next(memory, by_words, question, first):
    session = memory.session("s")
    session.say("user", "rest")
    idle(session, 25)
    *named, neighbour = (int(step.id[3:-1]) for step in memory.search(question, k=len(first) + 1))
    assert set(named) == first and {neighbour - 1, neighbour + 1} & first


def test_a_number_is_of_the_session_that_the_question_is_about(memory, by_words):
    for name in ("billing", "search"):
        for n in range(1, 5):
            memory.session(name).say("user", f"work on {name}", id=f"{name}:{n}")
    assert ids(memory.search("step 2 of the billing work", k=1)) == ["billing:2"]
    assert ids(memory.search("step 2", k=1)) == ["search:2"]
    assert ids(memory.search("step 2", k=1, session="billing")) == ["billing:2"]


def test_before_and_after_choose_a_side(memory, by_words):
    session = memory.session("s")
    session.record("bash", {"command": "restart cache"}, "early", id="early")
    idle(session, 40)
    session.record("bash", {"command": "restart cache"}, "late", id="late")
    for side, wanted, unwanted in (("before", "early", "late"), ("after", "late", "early")):
        found = ids(memory.search(f"{side} step 20, when was the cache restarted?", k=50))
        assert found.index(wanted) < found.index(unwanted)


def test_the_graph_adds_the_source_of_a_value_and_other_states(memory, by_words):
    memory.session("a").record("create_order", {"item": "tea"}, {"id": "ord_77"}, id="source")
    memory.session("b").record("write_file", {"path": "x.ini", "content": "a=1\n"}, id="earlier")
    memory.session("c").record("refund_order", {"order_id": "ord_77"}, "duplicate charge", id="refund")
    memory.session("d").record("edit_file", {"path": "x.ini", "old": "a=1", "new": "verbose=1"}, id="edit")
    assert ids(memory.search("duplicate charge")) == ["refund", "source"]
    assert ids(memory.search("verbose")) == ["edit", "earlier"]
    assert ids(memory.search("verbose", session="d")) == ["edit"]


def test_the_index_follows_the_journal(memory, by_words, tmp_path):
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "fetch", "arguments": "{}"}}]}
    memory.session("s").extend([call])
    assert memory.search("walrus") == []
    memory.session("s").extend([call, {"role": "tool", "tool_call_id": "c", "content": "a walrus"}])
    assert [step.observation for step in memory.search("walrus")] == ["a walrus"]
    assert memory.count(tool="fetch") == 1
    memory.forget(session="s")
    assert memory.search("walrus") == []
    assert not any(b"walru" in readable_bytes(file) for file in (tmp_path / "memory").rglob("*") if file.is_file())


@pytest.mark.parametrize("question", ['"', "a AND (", "col: x*", "step 99999999999999999999", "\0", "\ud800", "?"])
def test_a_question_is_only_text(memory, question):
    idle(memory.session("s"), 2)
    assert set(ids(memory.search(question))) <= {"nap0x", "nap1x"}


def test_a_pack_adds_words_for_steps(tmp_path, by_words):
    (tmp_path / "de.toml").write_text('[search]\nstep = ["Schritt"]')
    with Memory(tmp_path / "memory", packs=tmp_path) as memory:
        idle(memory.session("s"), 9)
        assert ids(memory.search("Was geschah in Schritt 4?", k=3))[0] == "nap4x"
        assert set(ids(memory.search("Schritt 4", k=3))) == {"nap3x", "nap4x", "nap5x"}


@pytest.fixture
def week(memory):
    for id, session, day, tool, result, code in [
        ("a", "one", 1, "bash", "Total: 12", 0),
        ("b", "one", 1, "bash", "total: none", 1),
        ("c", "two", 2, "click", "subtotal: 7", 0),
        ("d", "one", 3, "bash", "a" * 40 + "!", 0),
    ]:
        memory.session(session).record(tool, "x", result, code, time=f"2026-03-0{day}T10:00:00Z", id=id)
    memory.session("two").say("user", "thanks", time="2026-03-04T10:00:00Z", id="e")
    return memory


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"first": "b"}, "bd"),
        ({"last": "b"}, "ab"),
        ({"first": "a", "last": "d"}, "abd"),
        ({"tool": "Bash", "outcome": "ok"}, "ad"),
        ({"outcome": "unknown"}, ""),
        ({"since": "2026-03-02", "until": "2026-03-03"}, "cd"),
        ({"until": date(2026, 3, 2)}, "abc"),
        ({"until": "2026-03-02T09:00:00Z"}, "ab"),
        ({"contains": "total"}, "bc"),
        ({"contains": "total", "session": "two"}, "c"),
        ({"matches": r"(?i)^total: \d+$"}, "a"),
        ({"tool": None}, "abcde"),
    ],
)
def test_filters(week, filters, wanted):
    assert ids(week.steps(**filters)) == list(wanted)
    assert week.count(**filters) == len(wanted)


def test_counts_and_limits(week):
    assert list(week.count(by="tool").items()) == [("bash", 3), ("click", 1), ("(message)", 1)]
    assert week.count("one", by="outcome") == {"ok": 2, "failed": 1}
    assert week.count(by="day", tool="bash") == {"2026-03-01": 2, "2026-03-03": 1}
    assert ids(week.steps(k=2)) == ["d", "e"]
    assert ids(week.steps(first="a", k=2)) == ["a", "b"]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"first": "d", "last": "a"}, "swap"),
        ({"first": "a", "last": "c"}, "one session"),
        ({"session": "three"}, "'two', 'one'"),
        ({"outcome": "bad"}, "ok, failed"),
        ({"by": "id; --"}, "tool, outcome"),
        ({"tol": "bash"}, "no filter 'tol'"),
        ({"matches": "(a{9999}){9999}"}, "too many repeats"),
        ({"matches": "^(a|aa|a)+$"}, "took over"),
    ],
)
def test_a_bad_filter_is_explained(week, monkeypatch, filters, message):
    monkeypatch.setattr(select, "_SECONDS", 0.2)
    with pytest.raises((BadInput, NotFound), match=message):
        week.count(**filters)


def test_a_named_range_comes_in_order_and_can_be_listed(memory, by_words):
    idle(memory.session("s"), 12)
    assert ids(memory.search("what slept 7 between step 4 and step 7?", k=4)) == ["nap4x", "nap5x", "nap6x", "nap7x"]
    assert ids(memory.steps(named="4-6")) == ids(memory.steps(first="4", last="6")) == ["nap4x", "nap5x", "nap6x"]
    assert memory.numbers([memory.step("9")]) == {"nap9x": 9}
    with pytest.raises(NotFound, match="highest number is 11"):
        memory.step("36")


@pytest.mark.parametrize(
    "question",
    ["who added validateCoupon, and why?", "where did validateCoupon come from", "since when do we validate coupons"],
)
def test_the_step_that_introduced_a_name_comes_before_those_that_mention_it(memory, by_words, question):
    story = Story(memory, "shop")
    story.show({"cart.js": "function total() {}\n"})
    story.user("Should we add validateCoupon? Who knows why coupons fail")
    added = story.edit("cart.js", "function total() {}", "function total() {}\nfunction validateCoupon(code) {}")
    story.agent("I added validateCoupon. validateCoupon checks a coupon.")
    story.edit("cart.js", "function validateCoupon(code) {}", "function validateCoupon(code, day) {}")
    story.write("cart.test.js", "validateCoupon('A')\n")
    story.run("grep -r validateCoupon .", "cart.js:function validateCoupon\ncart.test.js:validateCoupon('A')")
    assert memory.search(question)[0] == added


def test_near_copies_leave_room_for_other_results_unless_they_are_counted(memory, by_words):
    session = memory.session("s")
    session.say("user", "The invoice test needs the new tax table, see the wiki for the details", id="other")
    for n in range(8):
        session.record("bash", {"command": "pytest -k invoice"}, f"FAILED invoice test\n1 failed in 0.{n}s", 1)
    found = memory.search("invoice test", k=8)
    assert len(found) == 3 and "other" in ids(found)[:2]
    assert len(memory.search("how often did the invoice test run?", k=9)) == 9


@pytest.fixture
def months(memory, monkeypatch, by_words):
    monkeypatch.setattr(dates, "_now", lambda: datetime(2026, 3, 12, 15))  # a Thursday
    for id, day in {"old": "2025-06-05", "jan": "2026-01-25", "feb": "2026-02-14", "tue": "2026-03-10"}.items():
        memory.session(id).say("user", f"fix the invoice due on 9 May, {id * 3}", time=f"{day}T12:00:00Z", id=id)
    return memory


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("invoice in February", "feb"),
        ("invoice last Tuesday", "tue"),
        ("what did we do on 25 jan", "jan"),
        ("what happened on January 25th, 2026?", "jan"),
        ("invoice two days ago", "tue"),
        ("invoice last month", "feb"),
        ("invoice this week", "tue"),
        ("invoice in the last 30 days", "feb tue"),
        ("invoice since February", "feb tue"),
        ("invoice before 2026-02-01", "jan old"),
        ("invoice between January and February", "feb jan"),
        ("invoice in June", "old"),
        ("invoice yesterday", ""),
        ("what did we do in April?", ""),
        ("the invoice due on 9 May", "feb jan old tue"),
        ("may we fix the invoice on 2026-02-30?", "feb jan old tue"),
    ],
)
def test_a_date_in_a_question_is_a_filter(months, monkeypatch, question, wanted):
    monkeypatch.setattr(search, "_without_copies", lambda catalog, found, k: found)
    assert sorted(ids(months.search(question))) == wanted.split()


def test_filters_take_dates_in_words(months):
    assert ids(months.steps(since="February", until="last month")) == ["feb"]


def test_a_question_with_no_date_loads_no_date_library(tmp_path):
    program = f"""
import sys
from graphmem import Memory
from graphmem.recall import embedders, signals
embedders.load_embedder = lambda name: None
memory = Memory({str(tmp_path)!r})
memory.session("s").record("bash", "make", "error: no rule", 1)
assert memory.search("who may add a rule?") and "dateparser" not in sys.modules and "spacy" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_question_with_only_a_date_is_answered_from_every_session(months):
    for number in range(6):
        months.session("busy").say("user", f"rename column{'x' * number}", time="2026-02-20", id=f"ask{number}")
        months.session("busy").say("assistant", f"It is done{'!' * number}", time="2026-02-20")
    assert ids(months.search("what did we work on in February?", k=2)) == ["ask0", "feb"]


def test_a_search_embeds_only_the_best_of_the_older_steps(memory, monkeypatch):
    model, embedded = embedders.load_embedder(None), []
    if not model:
        pytest.skip("the embedding model cannot be loaded")
    monkeypatch.setattr(signals, "_NEWEST", 2)
    monkeypatch.setattr(model, "embed", lambda texts, embed=model.embed: embedded.extend(texts) or embed(texts))
    session = memory.session("old")
    wanted = session.record("bash", {"command": "rotate the backup keys"}, "done")
    for number in range(30):
        session.record("bash", {"command": f"list backup {number}"}, f"{number} files")
    assert memory.search("who rotated the backup keys?", k=1) == [wanted]
    assert wanted.gist in embedded
    assert len(embedded) == 1 + 2 + signals._FINALISTS  # with the question and the newest


@pytest.mark.parametrize("question", ["deploy walrus", "walrus", "deploy staging"])
def test_words_on_very_many_steps_count_for_less_than_a_rare_word_or_pair(memory, by_words, monkeypatch, question):
    monkeypatch.setattr(scores, "_MANY", 10)
    session = memory.session("s")
    for number in range(30):
        session.say("assistant", f"The deploy is done, so staging has build {number}.")
        idle(session, 2, start=2 * number)
        if number == 2:
            wanted = session.say("assistant", "I will deploy staging with the walrus.")
    assert ids(memory.search(question, k=1)) == [wanted.id]
