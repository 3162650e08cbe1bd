import os
import socket
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from graphmem import GraphmemError, Memory
from graphmem.recall.embedders import load_embedder

ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2"
QUESTION = "why does the payment check fail?"
needs_the_extra = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="the sentence-transformers extra is not installed"
)


@pytest.fixture
def default():
    return load_embedder(None) or pytest.skip("the embedding model could not be downloaded")


def record_two_failures(memory):
    """Both share the same word with `QUESTION`, so only its meaning points to the older one."""
    session = memory.session("monday")
    session.record("bash", {"command": "./check invoices"}, "error: credit card declined", exit_code=1, id="billing")
    session.record("bash", {"command": "./check avatars"}, "error: image too blurry", exit_code=1, id="pictures")


@needs_the_extra
def test_both_embedders_give_the_same_vectors(default):
    texts = ["", "why is the deploy failing?", "KeyError: 'barcode'", "Größe überschritten 容量", "long line " * 400]
    texts += [f"step {number} " * number for number in range(40)]  # more than one batch, of uneven lengths
    np.testing.assert_allclose(default.embed(texts), load_embedder(ORIGINAL).embed(texts), atol=1e-4)


@pytest.mark.parametrize("embedder", [None, pytest.param(ORIGINAL, marks=needs_the_extra)])
def test_a_symptom_is_found_by_its_meaning(default, tmp_path, embedder):
    with Memory(tmp_path, embedder=embedder) as memory:
        record_two_failures(memory)
        assert memory.trace_cause(QUESTION).symptom.id == "billing"


def test_an_old_failure_that_only_meaning_points_to_is_offered_as_the_nearest(default, memory):
    record_two_failures(memory)
    for number in range(10):
        memory.session("monday").record("bash", {"command": f"./resize {number}"}, "done", exit_code=0)
    trace = memory.trace_cause(QUESTION)
    assert (trace.verdict, [step.id for step in trace.other_problems]) == ("no_symptom", ["billing", "pictures"])


def test_a_text_has_the_same_vector_alone_as_among_others(default):
    texts = [f"step {number} " * (number * 7 % 11) for number in range(20)]
    np.testing.assert_allclose(default.embed(texts), [default.embed([text])[0] for text in texts], atol=1e-4)


def test_a_named_embedder_that_cannot_be_loaded_is_an_error(tmp_path):
    with Memory(tmp_path, embedder=str(tmp_path / "no/model")) as memory:
        record_two_failures(memory)
        with pytest.raises(GraphmemError, match="no/model"):
            memory.trace_cause(QUESTION)


def test_offline_questions_are_matched_by_words_with_one_warning(tmp_path):
    with Memory(tmp_path / "memory") as memory:
        record_two_failures(memory)
    script = """
import sys
from graphmem import Memory
for question in sys.argv[1:]:
    trace = Memory("memory").trace_cause(question)
    print(trace.symptom.id if trace.symptom else "nearest:" + trace.other_problems[0].id)
"""
    done = subprocess.run(
        [sys.executable, "-c", script, "why was the card declined?", "why is the image blurry?", QUESTION],
        cwd=tmp_path,
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["billing", "pictures", "nearest:pictures"], done.stderr
    assert done.stderr.count("matched by their words alone") == 1


@needs_the_extra
def test_a_multilingual_model_finds_facts_across_languages(tmp_path):
    with Memory(tmp_path, embedder="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2") as memory:
        for text in "El horno está en el sótano.", "Las clases son los martes.", "我们的仓库在上海。":
            memory.remember(text)
        assert memory.facts("Where is the warehouse?")[0].text == "我们的仓库在上海。"
        assert memory.facts("Which day are lessons?")[0].text == "Las clases son los martes."


@pytest.mark.parametrize("is_listening", [False, True], ids=["refusing", "silent"])
def test_behind_a_dead_proxy_the_model_is_given_up_and_telemetry_is_off(tmp_path, is_listening):
    script = """
import os
from graphmem.recall.embedders import load_embedder
print(load_embedder(None), os.environ["ORT_DISABLE_TELEMETRY"])
from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
print(HF_HUB_DISABLE_TELEMETRY)
"""
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        if is_listening:
            proxy.listen()
        address = "{}:{}".format(*proxy.getsockname())
        kept = {k: v for k, v in os.environ.items() if "proxy" not in k.lower() and not k.startswith("HF_")}
        env = kept | {"HTTPS_PROXY": f"http://{address}", "HF_ENDPOINT": f"https://{address}", "HF_HOME": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["None", "1", "True"], done.stderr
    assert "Retrying" not in done.stderr and done.stderr.count("matched by their words alone") == 1
