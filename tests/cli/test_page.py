import json

import pytest
from paging.chats import chat, noise, out, results, step_of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_request_is_paged_and_a_result_shown_again(graphmem, project, encoding):
    (project / "request.json").write_text(json.dumps({"model": "m", "messages": chat(noise(12))}), encoding)
    done = graphmem("page", "request.json", "--budget", 4000)
    assert done.json["model"] == "m" and f"with {len(out(done.json['messages']))} stubs." in done.err
    assert graphmem("show", step_of(results(done.json["messages"])[0]), "--json").json["observation"] == noise(1)[0][2]


def test_an_unmet_budget_has_a_status_of_its_own(graphmem, project):
    (project / "chat.json").write_text(json.dumps(chat(noise(3))))
    done = graphmem("page", "chat.json", "--budget", 100)
    assert done.status == 3 and "over its budget of 100" in done.err
    assert len(paged := json.loads(done.out)) == 5 and out(paged) == {0}


@pytest.mark.parametrize(
    ("text", "reason"),
    [("[\n{", "line 2"), ('{"a": 1}', "expected a list"), ('[{"a": 1}]', "message 1: not a message")],
)
def test_a_bad_file_is_named(graphmem, project, text, reason):
    (project / "chat.json").write_text(text)
    done = graphmem("page", "chat.json")
    assert (done.status, done.out) == (1, "") and "chat.json: " in done.err and reason in done.err
