"""Tools that have nothing to do with files, and causes that somebody states."""

import json

import pytest
from stories import SERVICE, assert_blames, suspects

from graphmem import GraphmemError


def kinds(trace):
    return [link.kind for link in trace.causes[0].chain]


def test_the_update_of_the_same_record_is_blamed(story):
    cause = story.call("update_order", {"order_id": "ORD-1042", "status": "on_hold"}, {"ok": True})
    story.call("update_order", {"order_id": "ORD-1042", "note": "leave at the door"}, {"ok": True})
    story.call("update_order", {"order_id": "ORD-2077", "status": "on_hold"}, {"ok": True})
    look = story.call("get_order", {"order_id": "ORD-1042"}, {"order_id": "ORD-1042", "status": "on_hold"})
    trace = story.why(story.call("ship_order", {"order_id": "ORD-1042"}, {"error": "status is on_hold"}))
    assert_blames(trace, cause)
    assert look not in suspects(trace)


def test_an_id_in_a_result_leads_to_another_record(story):
    story.call("get_invoice", {"invoice_id": "inv_8841"}, {"invoice_id": "inv_8841", "card_id": "card_5521"})
    cause = story.call("freeze_card", {"card_id": "card_5521"}, {"ok": True})
    story.call("freeze_card", {"card_id": "card_9930"}, {"ok": True})
    assert_blames(story.why(story.call("pay_invoice", {"invoice_id": "inv_8841"}, {"error": "declined"})), cause)


def test_a_result_affects_the_call_that_uses_its_id(story):
    source = story.call("find_image", {"name": "base"}, {"image": "ami-0f3c9a71d2"})
    launch = story.call("launch", {"image": "ami-0f3c9a71d2"}, {"ok": True})
    story.call("launch", {"image": "ami-77b01e44c9"}, {"ok": True})
    [effect] = story.memory.trace_effect(source.id).effects
    assert (effect.step, [link.kind for link in effect.chain]) == (launch, ["value"])


@pytest.mark.parametrize(
    "words",
    [
        "The export failed because I rotated the warehouse credentials.",
        "Rotating the warehouse credentials caused the export to fail.",
    ],
    ids=["because", "caused"],
)
def test_a_cause_stated_in_words(story, words):
    cause = story.call("rotate_credentials", {"system": "warehouse"}, "done")
    story.decoy()
    symptom = story.call("run_export", {}, "export aborted", error=True)
    story.agent(words)
    trace = story.why(symptom)
    assert_blames(trace, cause)
    assert words in trace.to_prompt()


def test_declared_causes_are_followed_both_ways(story):
    root = story.call("open_valve", {}, "done")
    middle = story.call("drain_tank", {}, "done", caused_by=[root])
    story.decoy()
    symptom = story.call("start_pump", {}, "dry", error=True, caused_by=middle.id)
    trace = story.why(symptom)
    assert {step.id for step in suspects(trace)[:2]} == {root.id, middle.id}
    assert set(kinds(trace)) == {"declared"}
    assert [effect.step for effect in story.memory.trace_effect(root.id).effects] == [middle, symptom]


def test_the_effects_of_an_unknown_step_are_an_error(story):
    with pytest.raises(GraphmemError, match="no-such-step"):
        story.memory.trace_effect("no-such-step")


def test_the_edit_of_a_sub_agent_is_blamed(story, tmp_path):
    story.show(SERVICE)
    task = story.call("Task", {"prompt": "Cut idle connections"}, "Done.")
    edit = {"file_path": "/srv/app/settings.py", "old_string": "24", "new_string": "6"}
    place = {"session": task.session, "project": task.project, "cwd": task.cwd, "time": task.time.isoformat()}
    line = place | {"id": "delegated", "parent": task.id, "tool": "Edit", "args": edit, "observation": "Updated."}
    (tmp_path / "agent.jsonl").write_text(json.dumps(line))
    story.memory.ingest(tmp_path / "agent.jsonl")
    story.decoy()
    assert_blames(story.why(story.fail("python check.py", "gave up")), story.memory.step("delegated"))
    assert "delegated" in [effect.step.id for effect in story.memory.trace_effect(task.id).effects]


def test_a_sub_agent_whose_steps_are_missing_is_owned_up_to(story):
    story.show(SERVICE)
    story.run("python check.py", "ready")
    task = story.call("Task", {"prompt": "Cut idle connections"}, "Done.")
    story.decoy()
    trace = story.why(story.fail("python check.py", "gave up"))
    assert trace.verdict != "explained"
    assert task.id in trace.to_prompt()
