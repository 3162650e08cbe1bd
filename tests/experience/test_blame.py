import pytest
from repositories import Repo
from stories import Story

from graphmem import Memory
from graphmem.errors import BadInput, NotFound

FEES = "BANK = 1\nCARD = 2\nCASH = 0\nPOST = 5\n"


def test_a_line_has_its_step_request_and_reason(memory):
    story = Story(memory, "shop")
    story.show({"shop/fees.py": FEES})
    request = story.user("Match the bank's new rate")
    reason = story.agent("The bank's letter says that card payments now cost three percent, so I will raise CARD.")
    edit = story.edit("shop/fees.py", "CARD = 2", "CARD = 3")
    story.next_day()
    later = story.edit("shop/fees.py", "BANK = 1\n", "# Fees\nBANK = 1\n")

    for found in (
        memory.blame("shop/fees.py:3"),
        memory.blame("fees.py", 3),
        memory.blame("/srv/app/shop/fees.py:3:1"),
    ):
        assert (found.step, found.request, found.reason.steps) == (edit, request, (reason.id,))
        assert found.hunks[0].lines == ("CARD = 3",)
    whole = memory.blame("./shop/fees.py")
    assert [(hunk.first_line, hunk.step) for hunk in whole.hunks] == [(1, later), (2, None), (3, edit), (4, None)]
    assert whole.source == "steps"


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("fees.py", "could be any of"),
        ("tax.py", "no step has shown"),
        ("a/fees.py:9", "line 9"),
        ("a/fees.py:0", "from 1"),
    ],
)
def test_a_bad_place_is_explained(memory, place, message):
    Story(memory, "shop").show({"a/fees.py": FEES, "b/fees.py": FEES})
    with pytest.raises((BadInput, NotFound), match=message):
        memory.blame(place)


def test_in_a_repository_each_author_keeps_its_lines(memory, tmp_path):
    repo = Repo(memory, tmp_path / "shop", {"fees.py": FEES})
    request = repo.session.say("user", "Raise the card fee", time=repo.tick())
    edit = repo.edit("fees.py", "CARD = 2", "CARD = 3")
    ours = repo.commit("Raise the card fee")
    repo.by_hand("fees.py", "POST = 5", "POST = 6")
    repo.commit("Follow the post office", user="ann")
    repo.by_hand("fees.py", "CASH = 0", "CASH = 1")

    first, card, cash, post = memory.blame("fees.py").hunks
    assert (first.step, first.author, first.reason.text) == (None, "dev", "Start")
    assert (card.step.id, card.request.id, card.commit) == (edit, request.id, ours)
    assert (cash.step.gist, cash.commit) == ("fees.py edited by hand", None)
    assert "by ann" in post.step.gist and post.reason.text == "Follow the post office"


def test_lines_follow_a_rename_and_secrets_stay_hidden(memory, tmp_path):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    repo = Repo(memory, tmp_path / "shop", {"fees.py": FEES + f"TOKEN = '{token}'\n"})
    edit = repo.edit("fees.py", "CARD = 2", "CARD = 3")
    repo.commit("Raise the card fee")
    repo.sh("mkdir lib && git mv fees.py lib/rates.py")
    repo.commit("Move the fees")
    with Memory(tmp_path / "memory", workspace=repo.folder / "lib") as inside:
        assert inside.blame("rates.py:2").step.id == edit
        assert token not in inside.blame("rates.py").model_dump_json()


def test_a_file_that_no_step_names_is_found_in_the_projects_folder(memory, tmp_path):
    repo = Repo(memory, tmp_path / "shop", {"fees.py": FEES})
    repo.run("true")
    repo.by_hand("fees.py", "POST = 5", "POST = 6")
    commit = repo.commit("Follow the post office", user="ann")
    assert memory.blame("fees.py:4").step.args["commit"] == commit


def test_a_memory_that_may_not_look_goes_by_its_steps(memory, tmp_path):
    repo = Repo(memory, tmp_path / "shop", {"a.txt": ""})
    written = repo.write("fees.py", FEES)
    repo.by_hand("fees.py", "CARD = 2", "CARD = 3")
    with Memory(tmp_path / "memory", workspace=False) as blind:
        found = blind.blame(f"{repo.folder}/fees.py:2")
    assert (found.source, found.step.id, found.hunks[0].lines) == ("steps", written, ("CARD = 2",))
