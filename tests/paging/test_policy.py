"""What leaves, what stays, and when."""

import json
import subprocess
import sys
from itertools import pairwise

import pytest
from paging.chats import SHAPES, bash, chat, edit, filler, is_shown, noise, out, read, results, step_of, tokens, turns

from graphmem import Memory
from graphmem.errors import BadInput
from graphmem.journal.redaction import same_but_for_secrets

pytestmark = pytest.mark.filterwarnings("error:graphmem")
FAILURE = 'Traceback (most recent call last):\n  File "shop/app.py", line 1, in <module>\nKeyError: pool\n'


def named(number):
    return read(f"module{number}.py", " ".join(f"helper_{number}_{n}" for n in range(150)) + "\n")


def test_a_conversation_that_fits_is_only_recorded(memory):
    messages = chat(noise(3))
    assert memory.page(messages, 5000, "s") == messages
    assert [step.observation for step in memory.steps("s")] == [None, *results(messages)]


@pytest.mark.parametrize("shape", SHAPES)
def test_whole_lists_and_paged_lists_agree_and_keep_the_cache(tmp_path, shape):
    secret = read("keys.env", "GITHUB_TOKEN=ghp_" + "a1B2" * 9 + "\n")
    calls = [secret, read("app.py"), edit("app.py"), *map(named, range(27))]
    with Memory(tmp_path / "a") as whole, Memory(tmp_path / "b") as passed:
        history, paged, sent = [], [], []
        for turn in turns(calls, shape, together=2):
            history += turn
            paged = passed.page(paged + turn, 16_000)
            assert paged == whole.page(history, 16_000) and tokens(paged) <= 16_000
            sent.append(paged)
        assert paged == whole.page(paged, 16_000) and results(paged) == results(passed.page(history, 16_000))
        stored = [str([step.observation for step in memory.steps()]) for memory in (passed, whole)]
        assert same_but_for_secrets(*stored)
    assert len(out(paged)) > 15 and " helper_0_9 " in json.dumps(paged)
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent)) <= 4
    for earlier, later in pairwise(sent):
        assert all(results(earlier)[number] == results(later)[number] for number in out(earlier))


def test_another_process_gives_the_same_bytes(memory, tmp_path):
    messages = chat([bash("python shop/app.py", FAILURE), *map(named, range(20))])
    command = [sys.executable, "-X", "importtime", "-m", "graphmem", "page", "-", "--db", tmp_path / "other"]
    done = subprocess.run(command, input=json.dumps(messages), capture_output=True, text=True, check=True)
    assert out(paged := memory.page(messages)) and json.loads(done.stdout) == paged
    assert "kuzu" not in done.stderr and "spacy" not in done.stderr


def test_a_stub_lists_only_the_names_that_leave_with_it(memory):
    first = read("a.py", "def load_pool(): return pool_size + retryCount\n")
    messages = [{"role": "user", "content": "Look at pool_size."}, *chat([first, *noise(30)])]
    assert results(memory.page(messages, 16_000))[0].endswith("Names in them: load_pool retryCount]")
    assert "Names" not in results(memory.page(messages, 5000))[0]


@pytest.mark.parametrize(("is_known", "stays"), [(False, True), (True, False)])
def test_a_result_stays_warm_while_the_model_takes_names_from_it(memory, is_known, stays):
    calls = [read("app.py", "def load_pool(): pass\n"), *noise(8), bash("echo load_pool", "ok"), *noise(3, 8)]
    calls += [bash("true", "")] * 2
    messages = [{"role": "user", "content": "See load_pool." if is_known else "See."}, *chat(calls)]
    gone = out(memory.page(messages, 7000))
    assert 1 in gone and (0 not in gone) == stays


def test_a_batch_takes_cold_output_before_a_larger_and_older_read(memory):
    logs = [bash(f"./job{n}.sh", filler(f"job{n}", 25)) for n in range(8)]
    messages = chat([read("app.py", filler("more")), *logs, *[bash("true", "")] * 4, *noise(1)])
    assert out(memory.page(messages, int(tokens(messages)) - 100)) == set(range(1, 7))


def test_warm_reads_keep_part_of_the_room_that_messages_leave(memory):
    messages = [{"role": "user", "content": filler("pasted", 400)}, *chat([*noise(7), *[bash("true", "")] * 2])]
    paged = memory.page(messages, 10_000)
    assert out(paged) == set(range(4)) and 7500 < tokens(paged) < 8500


def test_a_batch_leaves_room_for_several_long_turns(memory):
    calls = [("write_file", {"path": f"f{n}.py", "content": filler(n, 120)}, "Saved.") for n in range(30)]
    sent = [memory.page(chat(calls[:count]), 20_000, "s") for count in range(1, 31)]
    assert 1 <= sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent)) <= 4


def test_an_open_error_stays_with_what_it_depends_on_until_it_is_fixed(memory):
    calls = [
        read("shop/app.py", "from shop import boot\n"),
        read("shop/boot.py", 'open("conf/pool.ini")\n'),
        read("conf/pool.ini"),
        read("shop/unrelated.py"),
        bash("python shop/app.py", filler("log") + "\n" + FAILURE),
        *noise(20),
    ]
    assert out(memory.page(chat(calls), 7000)) & set(range(5)) == {3}
    fixed = [*calls, bash("python shop/app.py 2>&1", "started"), *noise(10, 20)]
    assert out(memory.page(chat(fixed), 7000)) >= set(range(5))


@pytest.mark.parametrize(
    ("later", "is_open"), [("pytest", False), ("pytest tests/b.py", True), ("pytest tests/a.py --collect-only", True)]
)
def test_only_a_pass_that_covers_an_error_ends_it(memory, later, is_open):
    calls = [bash("pytest tests/a.py", filler("log") + "\n" + FAILURE), bash(later, "done"), *noise(15)]
    assert (0 not in out(memory.page(chat(calls), 5000))) == is_open


def test_the_latest_read_of_an_edited_file_stays(memory):
    calls = [read("app.py", "old "), edit("app.py"), read("app.py", "new "), edit("app.py"), *noise(20)]
    paged = memory.page(chat(calls), 5000)
    assert is_shown(paged, calls[2]) and not is_shown(paged, calls[0])


@pytest.mark.parametrize(
    ("seen", "changed", "stays"),
    [("src/a.py", "/srv/shop/src/a.py", True), ("/srv/shop/a.py", "a.py", True), ("tests/a.py", "a.py", False)],
)
def test_a_file_is_the_same_in_full_and_from_the_projects_root(memory, seen, changed, stays):
    assert (0 not in out(memory.page(chat([read(seen), edit(changed), *noise(15)]), 5000))) == stays


def test_a_glance_at_an_edited_file_does_not_stand_for_its_read(memory):
    calls = [read("app.py"), edit("app.py"), bash("sed -n 3,4p app.py", "x = 1\ny = 2"), *noise(15)]
    assert out(memory.page(chat(calls), 5000)) & {0, 3} == {3}


@pytest.mark.parametrize("size", [1, 12])
def test_mistyped_paths_push_out_no_failing_check(memory, size):
    slips = [("read_file", {"path": f"no{n}.py"}, "Error: no such file\n" + filler("hint", size)) for n in range(6)]
    calls = [read("shop/app.py"), bash("python shop/app.py", filler("log") + "\n" + FAILURE), *slips, *noise(15)]
    assert out(memory.page(chat(calls), 6000)) & {0, 1, 8} == {8}


def test_only_the_last_few_edited_files_stay(memory):
    calls = [call for n in range(8) for call in (read(f"f{n}.py"), edit(f"f{n}.py"))]
    paged = memory.page(chat([*calls, *noise(12)]), 7500)
    assert [is_shown(paged, call) for call in calls[::2]] == [False] * 3 + [True] * 5


def test_a_late_edit_saves_its_read_only_if_no_stub_was_handed_out(memory):
    calls = [read("app.py"), *noise(15), edit("app.py")]
    assert 0 not in out(memory.page(chat(calls), 5000, "at once"))
    assert 0 not in out(memory.page(chat([*calls, *noise(10, 15)]), 5000, "at once"))
    stub = results(memory.page(chat(calls[:-1]), 5000, "in turns"))[0]
    assert results(memory.page(chat(calls), 5000, "in turns"))[0] == stub != calls[0][2]


def test_the_persons_words_stay(memory):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    calls = [("AskUserQuestion", {}, filler("answer")), bash("rm a", refusal + filler("no")), *noise(15)]
    messages = [{"role": "user", "content": filler("pasted")}, *chat(calls)]
    paged = memory.page(messages, 5000)
    assert paged[:6] == messages[:6] and 2 in out(paged)


def test_a_pack_names_more_tools_to_keep(tmp_path):
    (tmp_path / "mine.toml").write_text('[paging]\nkept_tools = ["Policy"]')
    with Memory(tmp_path / "memory", packs=tmp_path) as memory:
        assert out(memory.page(chat([("policy", {}, filler("rule")), *noise(15)]), 5000)) & {0, 1} == {1}
        (tmp_path / "mine.toml").write_text('[paging]\nkept_tools = "policy"')
        with pytest.raises(BadInput, match=r"mine\.toml: .* a list"):
            memory.page(chat(noise(15)), 5000)


@pytest.mark.parametrize("how", ["tool", "again"])
def test_what_is_fetched_again_is_pinned(memory, how):
    calls, tools = noise(12), memory.tools()
    stub = results(memory.page(chat(calls), 5000))[0]
    answer = tools[tools.names.index("read_result")](step_of(stub))
    calls += [("read_result", {"step": step_of(stub)}, answer) if how == "tool" else calls[0], *noise(15, 12)]
    paged = memory.page(chat(calls), 5000)
    assert is_shown(paged, calls[12]) and calls[0][2] in calls[12][2] and not is_shown(paged, calls[13])


def test_an_old_pin_gives_way_to_a_stub_for_the_same_step(memory):
    calls, tools = noise(16), memory.tools()
    steps = [step_of(stub) for stub in results(memory.page(chat(calls), 8000))[:6]]
    calls += [("read_result", {"step": step}, tools[tools.names.index("read_result")](step)) for step in steps]
    paged = memory.page(chat([*calls, *noise(12, 16)]), 8000)
    assert [is_shown(paged, call) for call in calls[16:]] == [False] + [True] * 5
    assert step_of(results(memory.page(chat([*calls, *noise(12, 16)]), 12_000, "roomy"))[16]) == steps[0]


def test_a_budget_that_cannot_be_met_is_said(memory):
    calls = [read("app.py"), edit("app.py"), *noise(4)]
    with pytest.warns(UserWarning, match=r"over its budget of 300\. What stays: the newest results") as caught:
        paged = memory.page(chat(calls), 300)
    assert [call for call in calls if is_shown(paged, call)] == calls[-1:] and caught[0].filename == __file__


def test_moving_the_cache_mark_moves_no_decision(memory):
    messages = chat(noise(20), SHAPES[2])
    marked = json.loads(json.dumps(messages))
    for message in marked[2::2]:
        message["content"][0]["cache_control"] = {"type": "ephemeral"}
    for budget in range(4000, 4700, 100):
        assert results(memory.page(marked, budget)) == results(memory.page(messages, budget))


def test_stubs_outlast_a_new_budget_and_a_trimmed_start(memory):
    paged = memory.page(chat(noise(20)), 5000, "s")
    assert memory.page(paged, 50_000, "s") == paged
    smaller = memory.page([paged[0], *paged[7:]], 3000, "s")
    assert tokens(smaller) <= 3000 and all(results(smaller)[n - 3] == results(paged)[n] for n in out(paged) - {0, 1, 2})
    assert len(memory.steps("s")) == 21
