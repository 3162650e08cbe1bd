"""What keeps a walk quick in a long history must not change its answer."""

import gc
import json

import pytest
from stories import Story, assert_blames, fail_check, shrink_pool, start_service

from graphmem import Memory
from graphmem.effects.rules import load_rules
from graphmem.errors import NotFound
from graphmem.recall import embedders, lexical, symptoms
from graphmem.trace.symptom.onset import symptom_at
from graphmem.trace.symptom.question import AskedProblem
from graphmem.trace.symptom.symptom import Moment
from graphmem.trace.walk import block_graph, edges, selection, upstream
from graphmem.trace.walk.blocks import outline_of_fragments
from graphmem.trace.walk.walk import walk


def test_a_busy_file_does_not_crowd_out_an_old_change_to_a_quiet_one(story, monkeypatch):
    monkeypatch.setattr(selection, "_MOST", 6)
    monkeypatch.setattr(upstream, "RECENT_STEPS", 10)
    start_service(story)
    cause = shrink_pool(story)
    for number in range(30):
        story.run(f"echo '# note {number}' >> boot.py")
    trace = story.why(fail_check(story))
    assert_blames(trace, cause)
    assert any("only the later changes were weighed" in gap for gap in trace.blind_spots)


def test_a_process_that_has_walked_before_answers_as_a_new_one_does(tmp_path):
    with Memory(tmp_path) as warm:
        story = Story(warm, "shop")

        def ask(symptom):
            with Memory(tmp_path) as cold:
                trace = story.why(symptom)
                assert trace == cold.trace_cause("why did this fail?", step=symptom.id)
            return trace

        start_service(story)
        story.edit("boot.py", "import settings", "import settings\nimport limits")
        ask(first := fail_check(story))
        story.show({"limits.py": "import os\n\nos.environ['MODE']\n"})  # a reference finds its file
        story.run("python check.py", "ready")
        cause = story.edit("limits.py", "MODE", "RUN_MODE")
        assert_blames(ask(second := fail_check(story)), cause)
        ask(first)
        story.run("rm limits.py", time="2020-01-01")  # everything is linked again
        ask(second)
        warm.forget(step=cause.id)
        assert "RUN_MODE" not in ask(second).model_dump_json()


def test_what_is_kept_of_a_change_follows_its_lines_into_a_copy(tmp_path):
    with Memory(tmp_path) as warm:
        story = Story(warm, "shop")
        story.show({"check.py": "open('live.ini')\n", "live.ini": "size = 24\n", "draft.ini": "size = 24\n"})
        story.run("python check.py", "ready")
        cause = story.edit("draft.ini", "size = 24", "size = 2")
        story.why(story.fail("python check.py", "error: disk is busy"))
        story.run("cp draft.ini live.ini")
        symptom = story.fail("python check.py", "error: size 2 is too small")
        trace = story.why(symptom)
        assert_blames(trace, cause)
        assert "its lines were copied here" in [link.evidence for link in trace.causes[0].chain]
        with Memory(tmp_path) as cold:
            assert trace == cold.trace_cause("why did this fail?", step=symptom.id)


def test_repeats_of_one_failure_are_told_apart_without_a_model(story, monkeypatch):
    monkeypatch.setattr(embedders, "load_embedder", lambda name: pytest.fail("a model was loaded"))
    repeats = [story.fail("make deploy", "no route to host") for _ in range(3)]
    for number in range(20):
        story.run(f"touch note{number}")
    assert story.memory.trace_cause("why does the deploy fail?").symptom == repeats[-1]


def test_a_word_on_more_steps_than_are_fetched_still_counts_as_common(memory, monkeypatch):
    story = Story(memory, "shop")
    old = story.fail("make deploy", "no route to host")
    other = Story(story.memory, "blog")
    for number in range(40):
        other.run(f"echo deploy {number}" if number % 2 else "echo hello")
    with story.memory._graph() as graph:
        [exact] = lexical.word_hits(["deploy"], graph.index)
        monkeypatch.setattr(lexical, "_MOST_HITS", 8)
        [estimated] = lexical.word_hits(["deploy"], graph.index, project="shop")
        assert abs(estimated.weight - exact.weight) < 0.1
        assert estimated.said == {graph.index.key_of(old.id)}


def test_a_record_that_very_many_name_does_not_bring_them_all_into_a_walk(story, monkeypatch):
    monkeypatch.setattr(upstream, "_MOST_TARGETS", 3)
    story.call("get_depot", {"depot_id": "dep_1001"}, '{"id": "dep_1001", "open": true}')
    for number in range(1000, 1020):
        order = json.dumps({"id": f"ord_{number}", "depot_id": "dep_1001"})
        story.call("get_order", {"order_id": f"ord_{number}"}, order)
    cause = story.call("update_depot", {"depot_id": "dep_1001", "open": False}, '{"id": "dep_1001", "open": false}')
    symptom = story.call("ship_order", {"order_id": "ord_1000"}, "Error: the site is not open", error=True)
    assert_blames(story.why(symptom), cause)
    with story.memory._graph() as graph:
        documents = upstream.Upstream(graph, story.project, graph.index.last_key)
        names = {documents[key].name for key in documents.closure(documents.resources.named("record", "ord_1000"))}
        assert names == {"ord_1000", "dep_1001", "ord_1017", "ord_1018", "ord_1019"}
        monkeypatch.setattr(upstream, "_MOST_RESOURCES", 3)
        assert len(documents.closure(documents.resources.named("record", "ord_1000"))) == 3


def test_a_request_with_very_many_runs_offers_only_its_latest(story, monkeypatch):
    for name in ("_RUNS_OF_A_REQUEST", "_LATEST_ACTIONS"):
        monkeypatch.setattr(symptoms, name, 2)
    request = story.user("Rebuild the invoices")
    runs = [story.run(f"python job{number}.py").id for number in range(6)]
    later = [story.user("Now tidy up"), story.run("make clean"), story.run("make lint")]
    with story.memory._graph() as graph:
        found = AskedProblem(graph, "invoices", story.project, None).candidates
    assert {step.id for step in found} == {request.id, *runs[-2:], later[1].id, later[2].id}


def walk_from(story, symptom):
    with story.memory._graph() as graph:
        at = Moment(graph.index.key_of(symptom.id), symptom.id)
        return walk(graph, symptom_at(graph, at, story.project, "", None))


def test_of_a_large_folder_the_changed_file_is_followed_and_most_others_are_not(story):
    story.show({"check.py": "glob('rules/*.ini')\n"})
    story.show({f"rules/r{number:02}.ini": f"size = {number}\n" for number in range(70)})
    story.run("python check.py", "ready")
    cause = story.edit("rules/r03.ini", "size = 3", "size = 300")
    symptom = story.fail("python check.py", "error: too large")
    trace = story.why(symptom)
    assert_blames(trace, cause)
    assert "rules/*.ini covers rules/r03.ini" in [link.evidence for link in trace.causes[0].chain]
    walked = walk_from(story, symptom)
    assert len(walked.graph.files) <= edges.MOST_MEMBERS + 1
    assert any("too many files to follow" in gap for gap in trace.blind_spots)


def test_a_full_graph_takes_in_the_file_that_changed_for_each_symptom(story, monkeypatch):
    monkeypatch.setattr(block_graph, "_FILES_BEFORE_NO_OTHERS", 2)
    names = [f"part{letter}" for letter in "abcdef"]
    story.show({"check.py": "".join(f"import {name}\n" for name in names)})
    story.show({f"{name}.py": "start(1)\n" for name in names})
    for name in ("parte", "partf"):  # the first symptom's graph is cached, and must not serve the second
        story.run("python check.py", "ready")
        story.edit(f"{name}.py", "start(1)", "start(0)")
        graph = walk_from(story, story.fail("python check.py", "error: stopped")).graph
        assert {file.name for file in graph.files} == {"check.py", "parta.py", f"{name}.py"}


def test_of_many_files_with_the_name_in_an_error_the_one_beside_the_command_is_meant(story):
    story.show({f"{shop}/src/cart.py": "total = 1\n" for shop in ("a", "b", "c", "d", "e")})
    symptom = story.fail("cd b && python -m check", 'File "src/cart.py", line 1\nNameError: rate')
    walked = walk_from(story, symptom)
    assert [walked.upstream[key].name for key in walked.sites.named] == ["b/src/cart.py"]


def test_every_change_since_the_pass_is_weighed_but_few_from_before_it(story, monkeypatch):
    monkeypatch.setattr(selection, "_MOST_REMOTE", 2)
    start_service(story)
    older = [story.write(f"old{number}.txt", "a\n").id for number in range(5)]
    story.run("python check.py", "ready")
    newer = [story.write(f"new{number}.txt", "a\n").id for number in range(5)]
    weighed = {change.step for change in walk_from(story, fail_check(story)).changes}
    assert weighed == {*older[-2:], *newer}


def test_lines_keep_their_blocks_across_a_wide_gap():
    lines = ["def first():", "    a()", *[None] * 5000, "    b()", "def last():", "    c()", None, None, None]
    found = outline_of_fragments(lines, load_rules().languages["python"], ())
    assert [(block.title, block.start) for block in found.blocks] == [("", 0), ("first", 0), ("last", 5003)]
    assert len(found.block_of) == len(lines)
    assert [found.block_of[line] for line in (1, 2500, 5002, 5004)] == [1, 0, 0, 2]
    assert found.blocks[2].lines == [5003, 5004]


def test_a_trace_leaves_the_garbage_collector_running(story):
    with pytest.raises(NotFound):
        story.memory.trace_cause("why?", step="no such step")
    story.why(story.fail("make", "error: stopped"))
    assert gc.isenabled()


def test_with_no_pass_an_old_change_that_the_command_surely_uses_is_weighed(story, monkeypatch):
    monkeypatch.setattr(selection, "_MOST_REMOTE", 2)
    monkeypatch.setattr(upstream, "RECENT_STEPS", 3)
    story.show({"check.py": "import limits\n", "limits.py": "start(1)\n"})
    cause = story.edit("limits.py", "start(1)", "start(0)")
    for number in range(8):
        story.write(f"note{number}.txt", "a\n")
    assert_blames(story.why(story.fail("python check.py", "error: stopped")), cause)


def names_in(graph):
    return {document.name for document in graph.documents.values() if document.kind == "file"}


def test_of_many_namesakes_in_other_parts_of_a_repository_only_one_that_changed_is_followed(story):
    story.show({f"{part}/lib/rates.py": "RATE = 1\n" for part in "abcde"} | {"shop/check.py": "import rates\n"})
    story.run("cd shop && python check.py")
    cause = story.edit("c/lib/rates.py", "RATE = 1", "RATE = 2")
    symptom = story.fail("cd shop && python check.py", "gave up")
    assert names_in(walk_from(story, symptom).graph) == {"shop/check.py", "c/lib/rates.py"}
    assert_blames(story.why(symptom), cause)


def test_the_only_module_of_a_name_is_surely_used_from_another_folder(story):
    story.show({"src/rates.py": "RATE = 1\n", "tests/check.py": "import rates\n"})
    graph = walk_from(story, story.fail("cd tests && python check.py", "gave up")).graph
    assert {file.name for file in graph.files} == {"tests/check.py", "src/rates.py"}


def test_a_word_of_a_command_is_not_surely_a_program_in_another_folder(story):
    story.show({"tools/status.py": "print(1)\n"})
    assert walk_from(story, story.fail("cd shop && git status", "fatal: bad index")).graph.files == []


def test_many_runs_of_single_tests_do_not_crowd_out_a_build(story, monkeypatch):
    monkeypatch.setattr("graphmem.trace.walk.walk._FILES_OF_CHECKS", 4)
    story.show({"build.sh": "sort rates.csv > out/rates.txt\n", "rates.csv": "eur,2\n"})
    story.show({"check.py": "open('out/rates.txt')\n"} | {f"unit{number}.py": "pass\n" for number in range(8)})
    story.run("python check.py")
    story.edit("rates.csv", "eur,2", "eur,5")
    story.run("sh build.sh")
    for number in range(8):
        story.run(f"python -m unittest unit{number}.py")
    assert [builder.product for builder in walk_from(story, fail_check(story)).builders] == ["out/rates.txt"]


def test_another_commands_many_files_of_code_are_not_read_to_see_what_it_builds(story):
    story.show({f"shop/part{number}.go": "package shop\n" for number in range(28)})
    story.run("go test ./...")
    [check] = walk_from(story, story.fail("python check.py", "gave up")).checks
    assert len(check.sure_graph.unopened) == 28 and names_in(check.sure_graph) == set()


def test_a_deleted_file_is_not_taken_for_a_missing_files_folder(story):
    story.write("notes/test.txt", "a\n")
    story.run("rm notes/test.txt")
    trace = story.why(story.fail("pytest test/cart.py", "ERROR: file or directory not found: test/cart.py"))
    assert not any("says is missing" in reason for cause in trace.causes for reason in cause.evidence)


def test_a_generator_of_many_files_is_a_builder(story):
    story.show({f"gen/part{number}.go": "package main\n" for number in range(14)})
    story.show({"gen/main.go": 'package main\n\nfunc main() {\n\tos.WriteFile("out/limits.json", nil, 0o644)\n}\n'})
    story.show({"check.py": "open('out/limits.json')\n"})
    story.run("go run ./gen")
    assert [builder.product for builder in walk_from(story, fail_check(story)).builders] == ["out/limits.json"]
