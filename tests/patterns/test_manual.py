import re
from pathlib import Path


def test_the_examples_of_the_manual_run(capsys, monkeypatch):
    monkeypatch.setenv("MEMSVC_ENTAILMENT", "off")
    manual = (Path(__file__).parents[2] / "docs" / "patterns.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, {})
    retrieved, composed = capsys.readouterr().out.splitlines()
    assert retrieved == "['I am allergic to sesame.']"
    assert composed.startswith("Plan a dinner for Ondine. Ondine is allergic to sesame.")
