import re

from manual.pages import ROOT, text_of

README = text_of("README.md")


def test_each_headline_figure_is_on_the_page_that_it_links_to():
    section = README.partition("## How well it works")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| \[[^\]]*\]\(docs/([\w.]+)[^)]*\)(.*)", section, re.MULTILINE)
    assert rows
    number = re.compile(r"\d+(?:[.,]\d+)*")
    for page, row in rows:
        assert set(number.findall(row)) <= set(number.findall(text_of(page))), row


def test_the_demos_chain_runs_through_the_function_that_failed(memory):
    memory.ingest(ROOT / "data" / "demo.jsonl")
    chain = memory.trace_cause("why is the staging deploy failing?").causes[0].chain
    assert chain[1].evidence == "toolshed/catalogue.py:13 uses `delimiter`"
