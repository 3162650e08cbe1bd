import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_example_runs_and_prints_the_answer_that_the_readme_shows(tmp_path, monkeypatch, capsys):
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "data" / "demo.jsonl", tmp_path / "data")
    monkeypatch.chdir(tmp_path)

    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})

    printed = capsys.readouterr().out.splitlines()
    assert printed[0] == "uncertain s4:3"
    shown = re.search(r"```\n(✗.*?)```", README, re.DOTALL)[1].splitlines()
    assert [line for line in shown if line not in printed] == []


def test_every_link_in_the_docs_leads_to_a_file():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([\w./-]+)", page.read_text("utf-8"))]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []


def test_the_demos_chain_runs_through_the_function_that_failed(memory):
    memory.ingest(ROOT / "data" / "demo.jsonl")
    chain = memory.trace_cause("why is the staging deploy failing?").causes[0].chain
    assert chain[1].evidence == "toolshed/catalogue.py:13 uses `delimiter`"
