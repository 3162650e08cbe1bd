import json
import re
import subprocess
import sys

import pytest

from graphmem import Memory
from graphmem.packs import shipped
from graphmem.recall.embedders import load_embedder

CAUSE = "s4:3"


def steps_in(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def similarity_hits(out):
    return re.findall(r"^. (s\d:\d+)", out.partition("Similarity search")[2].partition("It puts")[0], re.MULTILINE)


def test_the_walk_finds_the_cause_and_similarity_does_not(graphmem, project, monkeypatch):
    if not load_embedder(None):
        pytest.skip("the embedding model could not be downloaded")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("GRAPHMEM_DB", str(project / "mine"))
    out = graphmem("demo").out
    assert "all-MiniLM-L6-v2" in out and len(out.splitlines()) <= 48
    assert len(similarity_hits(out)) == 3 and CAUSE not in similarity_hits(out)
    assert [path.name for path in project.iterdir()] == [".git"]
    assert f"\n1  {CAUSE}  config/base.toml" in out
    assert re.search(rf"\nProven in \d+ runs: `scripts/deploy.sh staging` fails with {CAUSE} and", out)


def test_offline_it_compares_words_and_says_so(process, project):
    done = process("demo", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(project / "empty"))
    assert "by shared words" in done.out and "MiniLM" not in done.out
    assert len(similarity_hits(done.out)) == 3 and "✗ s7:2" in done.out


def test_its_memory_can_be_kept_and_what_it_suggests_works(graphmem):
    graphmem("demo", "--db", "kept")
    [suggestion] = re.findall(r"graphmem (effect .*?) +#", graphmem("demo", "--db", "kept").out)
    assert "✗ s7:2" in graphmem(*suggestion.split()).out


def test_it_does_not_mix_with_another_memory(graphmem, history, project):
    assert "holds another memory" in graphmem("demo", "--db", ".graphmem").err
    with Memory(project / ".graphmem") as memory:
        assert len(memory.steps()) == 7


def test_the_session_of_the_cause_has_neither_word_of_the_question():
    session = [step for step in steps_in(shipped("data") / "demo.jsonl") if step["session"] == "s4"]
    assert CAUSE in [step["id"] for step in session]
    assert not re.search("staging|deploy", json.dumps(session), re.IGNORECASE)


def test_recording_again_gives_the_same_story(tmp_path):
    subprocess.run([sys.executable, shipped("data") / "record_demo.py", tmp_path / "again.jsonl"], check=True)
    again, kept = (
        [step | {"observation": None} for step in steps_in(file)]  # output has timings, and varies with Python
        for file in (tmp_path / "again.jsonl", shipped("data") / "demo.jsonl")
    )
    assert again == kept
