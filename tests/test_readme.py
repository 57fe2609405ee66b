"""The README's examples run as they are written, and the manual's links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.backends import require
from tests.support import serve

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("clients/*/README.md"),
]


def examples(language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", PAGES[0].read_text(encoding="utf-8"), re.M | re.S
    )


@pytest.mark.clients
def test_the_shell_examples(tmp_path, entailment):
    require("curl")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "MEMSVC_STORE": str(tmp_path), "no_proxy": "*"}
    with serve(tmp_path) as server:
        scripts = [script.replace("localhost:8080", server.http) for script in examples("sh")]
        written, recalled = (
            subprocess.check_output(["sh", "-ec", script], env=env, text=True) for script in scripts
        )
    assert re.search("(?s)stored.*duplicate.*stored.*replaced.*port 8081", written)
    assert "port 8080" not in written
    assert recalled.count("React") == 1


def test_the_talk_gives_the_briefing_that_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = examples("python")
    exec(example, {})
    command, _, shown = examples("console")[1].partition("\n")
    arguments = command.removeprefix("$ ").split()
    assert subprocess.check_output([sys.executable, "-m", *arguments], encoding="utf-8") == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_a_repeat_that_comes_before_the_model_is_ready_says_what_folds_it(tmp_path, entailment):
    def run(*args, **env):
        command = [sys.executable, "-m", "memsvc", *args, "--store", str(tmp_path)]
        return subprocess.check_output(command, env=os.environ | env, text=True)

    assert "consolidate" not in run("store", "This project uses React with TypeScript")
    repeat = "The project uses TypeScript and React"
    assert "`memsvc consolidate`" in run("store", repeat, MEMSVC_ENTAILMENT_WAIT_SECONDS="0")
    run("consolidate")
    assert run("recall", "React or TypeScript?").count("project uses") == 1
