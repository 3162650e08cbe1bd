"""What a step recorded is shown in every view, and never interpreted."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from views import answers

MARKUP = {
    "script": "</pre></text><script>alert(1)</script>",
    "attribute": "\"'><img src=x onerror=alert(1)>",
    "entity": "&lt;b&gt; ]]> <!-- &#0;",
    "template": "{{ 7 * 7 }} {% raw %}",
    "mermaid": '"] --> x; click x "y" %%{init}%% `a`',
    "rich": "[bold red]x[/] [link=y]",
    "formula": r"$$\frac{a}{b}$$",
}
UNPRINTABLE = "\x1b[2J\x1b]0;t\x07\x00\r\u202e\uffff"
SPELT_OUT = r"\x1b[2J\x1b]0;t\x07\x00\r\u202e\uffff"
CASES = {name: (text, text) for name, text in MARKUP.items()} | {"escapes": (UNPRINTABLE, SPELT_OUT)}
each_case = pytest.mark.parametrize(("recorded", "shown"), CASES.values(), ids=CASES)


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.structure, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.structure |= {tag, *((tag, name) for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


@each_case
@pytest.mark.parametrize("view", answers.VIEWS)
def test_in_a_notebook(view, recorded, shown):
    answer = answers.VIEWS[view](recorded)
    bundle, harmless = answer._repr_mimebundle_(), answers.VIEWS[view]("make")._repr_mimebundle_()
    for form, markup in bundle.items():
        parsed = Parsed(markup)
        assert parsed.structure == Parsed(harmless[form]).structure
        assert shown in parsed.text
        assert not set(markup) & set("\x1b\x07\x00\r\u202e")
    if picture := bundle.get("image/svg+xml"):
        assert shown in "".join(ElementTree.fromstring(picture).itertext())
    assert repr(answer).isprintable()


@each_case
def test_in_the_page(recorded, shown):
    parsed = Parsed(answers.trace(recorded).to_html())
    assert parsed.structure == Parsed(answers.trace().to_html()).structure
    assert shown in parsed.text


@each_case
def test_in_mermaid(recorded, shown):
    chart, label = answers.trace(recorded).to_mermaid(), re.compile(r'"((?:[\w /=,.-]|#\d+;|<br>)*)"')
    assert label.sub("", chart) == label.sub("", answers.trace().to_mermaid())
    assert shown in re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), chart)


def test_from_recording_to_the_browser(memory, page):
    recorded = " ".join(MARKUP.values()) + " \x1b[31m"
    session = memory.session(MARKUP["attribute"])
    session.record("write_file", {"path": "build.sh", "content": recorded}, "written")
    failure = session.record("bash", {"command": "sh build.sh"}, f"build.sh: error: {recorded}", exit_code=1)
    trace = memory.trace_cause(recorded, step=failure.id)
    for answer in memory, failure, trace, memory.history("build.sh"), memory.trace_effect("build.sh"):
        page.set_content(answers.html(answer))
        assert recorded.replace("\x1b", r"\x1b") in page.locator(".graphmem.mathjax_ignore").text_content()
        assert page.locator("script, [onerror]").count() == 0
    assert memory.to_dataframe().observation.iloc[-1].endswith(recorded)
