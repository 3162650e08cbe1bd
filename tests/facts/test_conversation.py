"""Facts in chat as people type it, and in coding sessions."""

import json
import subprocess
import sys

import pytest

from graphmem import GraphmemError, Memory
from graphmem.cli import main
from graphmem.facts import derive, vectors
from graphmem.journal.calls import write_call
from graphmem.record import opaque_id, utc

UNCLEAR = "I shop at the corner market.", "All our food comes from Ocado these days."


def texts_of(facts):
    return [fact.text for fact in facts]


def facts_of(found):
    return [item.text for item in found.items if item.section == "facts"]


def load(memory, tmp_path, texts, **where):
    rows = ({"session": "s", "role": "user", "text": text, **where} for text in texts)
    (tmp_path / "s.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    memory.ingest(tmp_path / "s.jsonl")


@pytest.mark.parametrize("where", [{}, {"cwd": "/srv/shop"}])
def test_a_tool_call_changes_no_fact(memory, tmp_path, where):
    said = "I am allergic to sesame.", "I'm epileptic.", "We deploy with Ansible.", "Never force-push."
    load(memory, tmp_path, said, **where)
    before = memory.facts(k=None)
    memory.session("s").record("bash", {"command": "ls"}, "", **where)
    assert len(before) == 4
    assert memory.facts(k=None) == before


def test_a_coding_session_keeps_decisions_and_not_the_task(memory, tmp_path):
    lasting = ["we decided to stay on Django", "no, we use poetry here, not pipenv", "Always sign your commits."]
    passing = [
        "the dialog flickers when I resize it",
        "I pushed another commit",
        "add a test for that",
        "the CI is red",
    ]
    load(memory, tmp_path, passing + lasting, cwd="/srv/shop")
    assert {fact.text for fact in memory.facts(k=None)} == {text.removeprefix("no, ") for text in lasting}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I work for Halden Foods as a buyer.", "I left Halden Foods and joined Orrin Steel."),
        ("My favourite cheese is brie.", "My current favourite cheese is comte."),
        ("I take 20mg atorvastatin at night.", "My doctor raised my atorvastatin to 40mg."),
        ("my landlord is mr petrov", "new landlord is a lady called ruth"),
        ("were flying to crete in june", "crete fell thru, going to malta instead"),
    ],
)
def test_an_update_in_other_words_replaces_the_fact(tell, old, new):
    assert tell(old, new) == [new]


@pytest.mark.parametrize(
    "both",
    [
        ["I take 20mg atorvastatin at night.", "I take 500mg metformin at night."],
        ["I take 20mg atorvastatin.", "I now take 500mg metformin."],
        ["im allergic to sesame", "my son is not allergic to sesame anymore"],
        ["my partner Ines is a surveyor", "moved in with ines!!"],
        ["I live in Porto.", "My brother just moved to Ghent."],
        ["The mail server runs on Debian 11.", "The build machine now runs on Debian 12."],
        ["Customer K-10 is on the Basic plan.", "Customer K-33 upgraded to the Plus plan."],
    ],
)
def test_a_lookalike_retires_nothing(tell, both):
    assert tell(*both) == both


@pytest.mark.parametrize(
    ("said", "left"),
    [
        (["my parking bay is 118", "actually no 181"], ["my parking bay is 181"]),
        (["The lease ends on 12 August.", "Sorry, I meant the 21st."], ["The lease ends on 21st August."]),
        (["the quiz is on 4 july", "*14 july, typo"], ["the quiz is on 14 july"]),
        (["pottery is on monday", "they moved it to friday"], ["pottery is on friday"]),
        (["my tutor is olga", "no wait, irina"], ["my tutor: no wait, irina"]),
        (["my aunt lives in Ghent", "shes a vet"], ["my aunt lives in Ghent", "my aunt: shes a vet"]),
        (["my parking bay is 118", "no, my flat has 3 rooms"], ["my parking bay is 118", "my flat has 3 rooms"]),
    ],
)
def test_a_pronoun_or_correction_is_followed_to_the_message_before(tell, said, left):
    assert tell(*said) == left


def test_a_goodbye_is_no_task(tell):
    task = "I need to go to the bank."
    assert tell("I need to go now.", "I actually have to run.", "I should get going.", task) == [task]


def test_a_fact_before_a_question_or_a_guess_is_kept(tell):
    said = "im allergic to sesame, what can i order?", "rent is 640, might go up soon", "I quit smoking."
    assert tell(*said) == ["im allergic to sesame", "rent is 640", "I quit smoking."]


def test_what_people_say_of_themselves_inside_a_question_or_request_is_kept(tell):
    kept = {
        "Can you find a restaurant, I'm allergic to sesame?": "I'm allergic to sesame",
        "what can I cook tonight given that I'm allergic to soy?": "I'm allergic to soy",
        "If you book dinner, remember I'm allergic to celery": "I'm allergic to celery",
        "Book a table and note that my daughter has a milk allergy": "my daughter has a milk allergy",
        "I would love the cake but I'm diabetic": "I'm diabetic",
        "im allergic to walnuts can u suggest a cake": "im allergic to walnuts",
        "I take 5mg ramipril, is grapefruit ok?": "I take 5mg ramipril",
        "what should I see this weekend, I live in Leeds": "I live in Leeds",
        "find me a recipe without nuts as I'm allergic": "find me a recipe without nuts as I'm allergic",
        "  I'm allergic to kiwi": "I'm allergic to kiwi",
        "I'm allergic to:\r\n- ibuprofen\r\n- codeine": "I'm allergic to: ibuprofen, codeine",
        "I'm allergic to lupin. " + "The market opens onto the square. " * 80: "I'm allergic to lupin.",
    }
    assert tell(*kept) == list(kept.values())


def test_a_supposition_or_quotation_is_no_aside(tell):
    assert not tell(
        "If I get the job, I'm moving to Paris",
        "what if I'm allergic to dust?",
        "Translate 'sorry, I am allergic to crab' into Thai",
        "is 400mg of ibuprofen a lot?",
    )


def test_a_bare_order_or_word_is_no_fact(tell):
    assert tell("Shrink the pool.", "Déploie 🙂", "ugh tuesdays", "diabetic") == ["diabetic"]


def test_a_rule_for_the_future_counts_in_a_long_message_to_a_coding_agent(memory, tmp_path):
    rule = "From now on write commit messages in English."
    load(memory, tmp_path, [rule + "\nThe list is empty.\nThe title is cut.\nThe port is 80.\nThanks"], cwd="/srv/shop")
    assert texts_of(memory.facts()) == [rule]


@pytest.mark.parametrize(
    ("said", "current", "doubted"),
    [
        (["I'm allergic to eggs", "I outgrew my egg allergy"], [], []),
        (["I'm allergic to latex", "turns out I'm not allergic to latex"], ["I'm not allergic to latex"], []),
        (["I'm allergic to nuts and crab", "the test says I'm not allergic to crab"], [1], [0]),
        (["I have no allergies", "I'm allergic to wasps"], [1], [0]),
        (["I'm allergic to peanut butter", "I gave up peanut butter"], [0, 1], []),
        (["I'm allergic to nuts", "I'm not allergic to crab"], [0, 1], []),
        (["I take 50mg of sertraline", "the cat is called Bo", "doc bumped me up to 100"], [1, 2], [0]),
        (["I take 50mg of sertraline", "I'm down to half a tablet"], [1], [0]),
        (["I take 50mg of sertraline", "my rent went up to 900"], [0, 1], []),
    ],
)
def test_an_allergy_or_dose_is_current_until_words_about_it_say_otherwise(tell, memory, said, current, doubted):
    tell(*said)
    held = {fact.text: bool(fact.doubted_since) for fact in memory.facts()}
    texts = dict(enumerate(said))
    assert held == {texts.get(key, key): key in doubted for key in current + doubted}


def test_a_new_dose_marks_the_old_within_one_session(memory, tmp_path):
    load(memory, tmp_path, ["I take 50mg of sertraline every morning", "my dose is 100mg"])
    assert [fact.text for fact in memory.facts() if not fact.doubted_since] == ["my dose is 100mg"]


def test_a_possibly_outdated_fact_is_marked_with_both_dates_everywhere(tell, memory):
    assert tell(*UNCLEAR) == list(UNCLEAR)
    question = "Where do I buy groceries?"
    new, old = memory.facts(question)
    assert (new.text, new.doubted_since) == (UNCLEAR[1], None)
    assert (old.valid_from.day, old.doubted_since.day, old.conflicts) == (1, 2, (new.id,))
    tools = {tool.__name__: tool for tool in memory.tools()}
    assert f"from 2025-03-01, possibly outdated by {new.id} of 2025-03-02" in tools["recall_facts"](question)
    assert facts_of(memory.prefetch(question)) == [
        UNCLEAR[1],
        f"{UNCLEAR[0]} (said 2025-03-01; possibly outdated by a fact of 2025-03-02)",
    ]
    assert [step.text for step in memory.search(question)] == list(UNCLEAR[::-1])
    assert "said on 2025-03-01, possibly outdated on 2025-03-02" in tools["search_memory"](question)


def test_a_search_for_an_old_value_finds_the_latest_first(tell, memory, tmp_path, capsys):
    tell("The rent is 700 euros.", "The rent is 760 euros.", "The rent is 800 euros.")
    latest, old = memory.search("700", k=2)
    assert (latest.id, latest.outdated) == ("m3", None)
    assert old.outdated == 'said on 2025-03-01, outdated on 2025-03-03 by "The rent is 800 euros."'
    assert [step.id for step in memory.search("700", session="day 1")] == ["m1"]
    main(["search", "700", "--db", str(tmp_path / "memory")])
    assert "outdated on 2025-03-03" in capsys.readouterr().out


def test_medical_limits_and_rules_reach_any_task_but_code(tell, memory):
    limits = ["I'm allergic to sesame.", "I have high blood pressure.", "Never book before 9am."]
    tell(*limits, *(f"My {day} class is in room {n}." for n, day in enumerate(["piano", "judo", "Latin"])))
    assert set(facts_of(memory.prefetch("Order the usual for Saturday", budget=90))) == set(limits)
    memory.session("work").record("write_file", {"path": "parser.py", "content": "x = 1\n"})
    assert facts_of(memory.prefetch("Speed up parser.py")) == [limits[2]]
    assert limits[0] in facts_of(memory.prefetch("Pick a restaurant for dinner, then read parser.py"))


def test_a_pin_outlasts_a_new_value_and_an_export(memory, tmp_path):
    fact = memory.remember("The door code is 1234.")
    assert not memory.prefetch("Compose a sonnet")
    assert main(["pin", fact.id, "--db", str(tmp_path / "memory")]) == 0
    new = memory.remember("The door code is 9876.")
    memory.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "copy") as copy:
        copy.ingest(tmp_path / "all.jsonl")
        assert facts_of(copy.prefetch("Compose a sonnet")) == [new.text]
    with pytest.raises(GraphmemError, match="no longer holds"):
        memory.pin(fact)
    assert not memory.pin(new, False).pinned
    assert not memory.prefetch("Compose a sonnet")


def test_a_stored_call_finds_its_fact_though_the_sentence_was_then_cut_differently(tell, memory):
    sentence = "my flat is in Porto, i pay 700 euros a month"
    assert len(tell(sentence)) == 2
    whole_sentence = opaque_id("fact", "day 1", utc("2025-03-01T09:00:00Z"), sentence)
    write_call(memory._journal, "fact", text="Home is a houseboat.", target=whole_sentence)
    assert "Porto" not in str(memory.facts(k=None))


def test_without_the_model_words_decide_until_it_can_be_had(tell, memory, monkeypatch):
    with monkeypatch.context() as offline:
        for module in vectors, derive:
            offline.setattr(module, "load_embedder", lambda name: None)
        held = tell("my gym day is monday", "gym day moved to friday", "im sleepy and bored haha")
        assert held[0] == memory.facts("gym")[0].text == "gym day moved to friday"
    assert texts_of(memory.facts(k=None)) == [held[0]] != held


def test_a_read_imports_no_spacy_and_loads_the_model_only_for_new_text(tell, tmp_path):
    tell("We use Bazel.", "I live in Porto.")
    script = """import sys, graphmem
memory = graphmem.Memory(sys.argv[1])
assert len(memory.prefetch("").items) == 2 and "onnxruntime" not in sys.modules
memory.session("s").say("user", "Mi hermano vive en Bilbao. The port is 8080.")
assert len(memory.facts()) == 4 and "spacy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "memory"], check=True)
