"""Extraction by the caller's model, which is scripted here."""

import json
import re
import shutil

import pytest
from readable import readable_bytes

from graphmem import Memory
from graphmem.facts import llm as asking

TOKYO, OSAKA = "東京に住んでいます", "先週、大阪に引っ越しました"


class Model:
    """Replies with the facts that it was given for any message in the prompt."""

    def __init__(self, **facts):
        self.facts, self.prompts = facts, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        messages = re.findall(r"^(M\d+) \S+ (.*)", prompt, re.MULTILINE)
        known = {text: label for label, text in re.findall(r'^(F\d+) "(.*)"', prompt, re.MULTILINE)}
        found = [
            {"id": id, "message": label, **fact, "replaces": [known.get(old, old) for old in fact.get("replaces", [])]}
            for label, text in messages
            for id, fact in self.facts.items()
            if fact.get("found_in", fact["quote"]) in text
        ]
        return f"```json\n{json.dumps({'facts': found})}\n```"


def moving():
    return Model(
        N1={"quote": TOKYO, "text": "私は東京に住んでいる", "personal": True},
        N2={
            "quote": "大阪に引っ越しました",
            "text": "私は大阪に住んでいる",
            "replaces": ["N1", "私は東京に住んでいる"],
        },
    )


def say(memory, *texts, first=1):
    for day, text in enumerate(texts, first):
        memory.session(f"day {day}").say("user", text, time=f"2025-03-{day:02}", id=f"m{day}")


def texts(memory, **options):
    return [fact.text for fact in memory.facts(k=None, **options)]


def test_one_call_reads_a_batch_and_a_rebuild_or_copy_pays_nothing(tmp_path):
    with Memory(tmp_path / "a", llm=(model := moving())) as memory:
        say(memory, TOKYO, "The weather is mild.", OSAKA)
        memory.catch_up()
        assert model.prompts == []
        [fact] = memory.facts()
        assert (fact.text, fact.quote, fact.changes[0].source) == ("私は大阪に住んでいる", "大阪に引っ越しました", "m3")
        assert texts(memory, as_of="2025-03-02") == ["私は東京に住んでいる"]
        shutil.rmtree(tmp_path / "a" / "derived")
        assert memory.facts() == [fact]
        memory.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "a") as without_model, Memory(tmp_path / "b", llm=model) as copy:
        copy.ingest(tmp_path / "all.jsonl")
        assert without_model.facts() == copy.facts() == [fact]
    assert len(model.prompts) == 1


def test_a_later_batch_replaces_a_known_fact_and_a_read_pays_for_ten_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(asking, "_BATCH_MESSAGES", 1)
    with Memory(tmp_path, llm=(model := moving())) as memory:
        say(memory, TOKYO, OSAKA, *["Thanks!"] * 10)
        assert "私は大阪に住んでいる" in str(memory.prefetch(""))
        assert len(model.prompts) == 10
        assert texts(memory) == ["私は大阪に住んでいる"]
        assert len(model.prompts) == 12


def test_words_can_end_a_fact_and_mark_one_as_critical(tmp_path):
    model = Model(
        N1={"quote": "猫を飼っています", "text": "猫を飼っている"},
        N2={"quote": "猫は譲りました", "text": None, "replaces": ["N1"]},
        N3={"quote": "そばは食べられません", "text": "そばが食べられない", "critical": True},
    )
    with Memory(tmp_path, llm=model) as memory:
        say(memory, "猫を飼っています", "猫は譲りました。そばは食べられません")
        assert [item.text for item in memory.prefetch("Order lunch").items] == texts(memory) == ["そばが食べられない"]


@pytest.mark.parametrize(
    "reply",
    [
        "Sorry, I can't.",
        '{"facts": [{"message": "M1"}]}',
        '{"facts": [{"message": "M1", "quote": "I own a yacht", "text": "I own a yacht."}]}',
        '{"facts": [{"message": "M7", "quote": "Porto", "text": "I live in Lisbon."}]}',
    ],
)
def test_an_unusable_reply_falls_back_to_the_rules_and_is_not_paid_for_twice(tmp_path, reply):
    prompts = []
    with Memory(tmp_path, llm=lambda prompt: prompts.append(prompt) or reply) as memory:
        say(memory, "I live in Porto.")
        assert texts(memory) == texts(memory) == ["I live in Porto."]
    assert len(prompts) == 1


def test_a_model_that_was_down_is_asked_again(tmp_path, caplog):
    with Memory(tmp_path, llm=lambda prompt: 1 / 0) as memory:
        say(memory, TOKYO)
        assert texts(memory) == [TOKYO]
    assert "could not be asked" in caplog.text
    with Memory(tmp_path, llm=moving()) as memory:
        assert texts(memory) == ["私は東京に住んでいる"]


def test_forgetting_erases_what_the_model_wrote(tmp_path):
    model = Model(N1={"quote": "locker is Zanzibar", "text": "My locker is named Zanzibar."})
    with Memory(tmp_path, llm=model) as memory:
        say(memory, "so the locker is Zanzibar, ok")
        memory.forget(fact=memory.facts()[0])
        assert memory.facts() == memory.facts() == []
    assert len(model.prompts) == 2
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"anzibar" in readable_bytes(file)]


def test_the_model_sees_no_secret_and_no_other_project(tmp_path):
    with Memory(tmp_path, project="b") as other:
        say(other, "The port is 9090.")
    with Memory(tmp_path, project="a", llm=(model := Model())) as memory:
        say(memory, f"The token is ghp_{'a1B2' * 9}", first=2)
        memory.facts()
    [prompt] = model.prompts
    assert "The token is" in prompt
    assert not re.search("a1B2|9090", prompt)


def test_an_allergy_that_the_model_passes_over_is_kept(tmp_path):
    with Memory(tmp_path, llm=Model()) as memory:
        say(memory, "I'm allergic to peanuts.", "The kettle is blue.")
        assert texts(memory) == ["I'm allergic to peanuts."]


def test_an_old_dose_that_the_model_leaves_is_doubted(tmp_path):
    model = Model(
        **{f"N{dose}": {"quote": f"{dose}mg", "text": f"I take {dose}mg of sertraline."} for dose in (50, 75)}
    )
    with Memory(tmp_path, llm=model) as memory:
        say(memory, "sertraline, 50mg", "75mg of sertraline")
        assert [fact.text for fact in memory.facts() if fact.doubted_since] == ["I take 50mg of sertraline."]


def test_pins_and_replacements_survive_the_models_reading(tmp_path):
    with Memory(tmp_path) as memory:
        say(memory, "my door code is 4412", "my locker is 9", "my rent is 500")
        rent, locker, code = memory.facts()
        memory.pin(code)
        memory.pin(locker)
        memory.remember("Home is a houseboat.", replaces=rent)
    model = Model(N1={"quote": "code is 4412", "text": "Door: 4412"}, N2={"quote": "rent is 500", "text": "Rent: 500"})
    with Memory(tmp_path, llm=model) as memory:
        held = {fact.text: fact.pinned for fact in memory.facts()}
    assert held == {"Door: 4412": True, "my locker is 9": True, "Home is a houseboat.": False}
