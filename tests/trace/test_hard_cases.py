"""Cases where the obvious answer is the wrong one."""

import contextlib

import pytest
from stories import Story, assert_blames, broken_service, fail_check, start_service, traceback

from graphmem import GraphmemError, Memory


def kinds(trace):
    return [link.kind for link in trace.causes[0].chain]


def test_a_nul_in_an_id_leaves_the_memory_readable(memory):
    story = Story(memory, "shop")
    with contextlib.suppress(GraphmemError):  # refusing the id is fine, if nothing is stored
        story.run("make", id="a\0b")
    cause, symptom = broken_service(story)
    assert_blames(story.why(symptom), cause)


def test_a_fault_travels_by_copy(story):
    start_service(story)
    story.run("cp settings.py draft.py")
    cause = story.edit("draft.py", "POOL = 24", "POOL = 6 / 0")
    story.run("cp draft.py settings.py")
    story.decoy()
    error = traceback("ZeroDivisionError: division by zero", ("settings.py", 2, "POOL = 6 / 0"))
    assert_blames(story.why(story.fail("python check.py", error)), cause)


def test_an_overwritten_field_is_not_blamed(story):
    story.call("set_quota", {"team_id": "team_77", "limit": 50}, {"ok": True})
    cause = story.call("set_quota", {"team_id": "team_77", "limit": 2}, {"ok": True})
    story.call("set_quota", {"team_id": "team_31", "limit": 1}, {"ok": True})
    assert_blames(story.why(story.call("start_job", {"team_id": "team_77"}, {"error": "over the limit"})), cause)


def test_an_id_flows_from_one_tool_into_another(story):
    source = story.call("find_image", {"name": "base"}, {"image": "ami-0f3c9a71d2"})
    story.call("update_tag", {"volume_id": "vol-77120", "owner": "web"}, {"ok": True})
    trace = story.why(story.call("launch", {"image": "ami-0f3c9a71d2"}, {"error": "wrong architecture"}))
    assert_blames(trace, source)
    assert "value" in kinds(trace)
    assert "ami-0f3c9a71d2" in trace.to_prompt()


def test_a_cause_denied_in_words_is_no_link(story):
    story.call("rotate_credentials", {"system": "warehouse"}, "done")
    story.call("run_export", {}, "export aborted", error=True)
    story.agent("The export did not fail because I rotated the warehouse credentials.")
    stated = "MATCH (a:Step {project: $project})-[:CAUSED {kind: 'stated'}]->() RETURN a.gist"
    assert story.memory.cypher(stated, project=story.project) == []


def test_an_export_reaches_the_code_that_reads_it(story):
    story.show({"check.py": "import os\n\nraise SystemExit(int(os.environ.get('POOL', 24)) < 12)\n"})
    story.run("python check.py")
    cause = story.run("export POOL=6")
    story.run("export PAGER=cat")
    story.decoy()
    assert_blames(story.why(story.fail("python check.py", "")), cause)


def test_a_stated_cause_is_the_chain(story):
    story.call("rotate_credentials", {"system": "warehouse"}, "done")
    story.decoy()
    symptom = story.call("run_export", {}, "export aborted", error=True)
    story.agent("The export failed because I rotated the warehouse credentials.")
    assert kinds(story.why(symptom)) == ["stated"]


def test_sed_into_a_new_file_and_mv_shows_the_line(story):
    start_service(story)
    story.run("sed 's/24/6/' settings.py > new.tmp && mv new.tmp settings.py")
    story.decoy()
    diff = story.why(fail_check(story)).causes[0].diff
    assert (diff.resource, diff.line, diff.removed, diff.added) == ("settings.py", 2, ("POOL = 24",), ("POOL = 6",))


def test_a_small_budget_still_names_the_best_of_many_suspects(story):
    names = [f"LIMIT_{letter}" for letter in "ABCDEFGHIJKLMNO"]
    story.show({"check.py": f"from limits import *\n\nneed({', '.join(names)})\n"})
    story.show({"limits.py": "".join(f"{name} = 24\n" for name in names)})
    story.run("python check.py")
    for name in names:
        story.edit("limits.py", f"{name} = 24", f"{name} = 6")
    trace = story.why(story.fail("python check.py", "容量が足りません " * 400), k=2)
    assert trace.causes[0].step.id in trace.to_prompt(200)


def test_a_pack_with_a_misspelt_table_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text('[comands]\nmytool = { reads = ["my.conf"] }\n')
    with pytest.raises(GraphmemError, match=r"mine\.toml"), Memory(tmp_path / "memory", packs=tmp_path) as memory:
        broken_service(Story(memory, "shop"))
        memory.catch_up()


def test_settings_that_a_command_line_sources_are_on_its_path(story):
    story.show({"app.env": "PORT=8080\n", "other.env": "PORT=1\n"})
    story.run(". ./app.env && probe $PORT", "healthy")
    cause = story.edit("app.env", "8080", "8081")
    story.edit("other.env", "PORT=1", "PORT=2")
    assert_blames(story.why(story.fail(". ./app.env && probe $PORT", "refused")), cause)


def test_a_sweep_over_files_that_were_never_shown_is_a_suspect(story):
    start_service(story)
    cause = story.run("""git ls-files '*.yml' | xargs perl -pi -e 's/: "(\\w+)"$/: $1/'""")
    story.decoy()
    assert_blames(story.why(fail_check(story)), cause)


def test_a_syntax_error_is_put_down_to_the_edit_that_changed_punctuation(story):
    story.show({"fr.json": '{\n  "home": "Accueil",\n  "news": "Nouvelles"\n}\n'})
    cause = story.edit("fr.json", '"Nouvelles"\n', '"Nouvelles"\n  "search": "Rechercher"\n')
    story.edit("fr.json", "Accueil", "Bienvenue")
    symptom = story.fail("node build.js fr", "SyntaxError: /srv/app/fr.json: Unexpected string in JSON at position 47")
    assert_blames(story.why(symptom), cause)


def test_a_command_line_picks_one_arm_of_a_switch(story):
    main = 'require "./rates"\ncase ARGV[0]\nwhen "fare" then puts fare\nwhen "toll" then puts toll\nend\n'
    story.show({"main.rb": main, "rates.rb": "def fare\n  3\nend\n\ndef toll\n  7\nend\n"})
    cause = story.edit("rates.rb", "  3", "  nil")
    story.edit("rates.rb", "  7", "  8")
    assert_blames(story.why(story.fail("ruby main.rb fare", "no price")), cause)


def test_a_number_that_moved_by_the_same_factor_is_preferred(story):
    deck = "import ship\nprint(ship.LANES * ship.ROWS - ship.SPARE, 'cars')\n"
    story.show({"deck.py": deck, "ship.py": "LANES = 4\nROWS = 6\nSPARE = 0\n"})
    story.run("python deck.py", "24 cars")
    story.edit("ship.py", "SPARE = 0", "SPARE = 0.0")
    cause = story.edit("ship.py", "LANES = 4", "LANES = 3")
    assert_blames(story.why(story.run("python deck.py", "18 cars"), "why only 18 cars? It was 24"), cause)


def test_an_old_edit_that_missed_is_not_taken_for_the_symptom(memory):
    story = Story(memory, "site")
    missed = {"file_path": "de.json", "old_string": "reading times", "new_string": "Lesezeiten"}
    story.call("Edit", missed, "Error: the text to replace was not found")
    for number in range(12):
        story.write(f"page{number}.md", "text\n")
    symptom = story.run("node stats.js", "intro: 12 min")
    assert memory.trace_cause("why are the reading times so long?").symptom == symptom


def test_rare_words_outweigh_another_projects_fresh_failure(memory):
    symptom = Story(memory, "site").fail("bun test", "(fail) MarkdownRenderer keeps code scrollable")
    other = Story(memory, "api", cwd="/srv/api")
    for number in range(300):
        other.agent(f"Step {number} of the plan is done.")
    other.fail("make release", "error: no such tag")
    assert memory.trace_cause("why does MarkdownRenderer fail to keep code scrollable?").symptom == symptom
