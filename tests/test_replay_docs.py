import re
from pathlib import Path


def test_the_example_proves_its_cause(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parent.parent / "docs/replay.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    printed = capsys.readouterr().out
    assert printed.startswith("proven s1\n")
    assert "+POOL=24\n DEBUG=1\n" in printed
