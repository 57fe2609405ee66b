import re
from pathlib import Path


def test_the_multi_user_assistant_prints_what_the_manual_shows(capsys, monkeypatch):
    monkeypatch.setenv("MEMSVC_ENTAILMENT", "off")
    page = (Path(__file__).parent.parent / "docs/agent-runtime.md").read_text(encoding="utf-8")
    program, shown = (
        "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))
        for language in ("python", "text")
    )
    exec(program, {})
    assert capsys.readouterr().out == shown
