"""The examples in the manual's concept pages give what the pages say."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from memsvc.cli import cli
from memsvc.v1.memory_pb2 import OUTCOME_DUPLICATE, OUTCOME_MERGED, OUTCOME_STORED

DOCS = Path(__file__).parent.parent / "docs"

# For each section of dedup.md that has pairs: their outcome, and the lines then briefed.
PROMISES = {
    "3. The same words: duplicate": (OUTCOME_DUPLICATE, ["{old}"]),
    "4. A difference that matters: stored": (OUTCOME_STORED, ["{old}", "{new}"]),
    "5. More detail: merged": (OUTCOME_MERGED, ["{new}"]),
    "6. Less detail: duplicate": (OUTCOME_DUPLICATE, ["{old}"]),
    "7. Other words: probable duplicate": (OUTCOME_DUPLICATE, ["{old} [{new}]"]),
    "Linked": (OUTCOME_STORED, ["{old} (outdated)", "{new}"]),
    "Not linked": (OUTCOME_STORED, ["{old}", "{new}"]),
}


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def block(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


def pairs_by_section():
    sections = (each.partition("\n") for each in re.split(r"(?m)^#+ ", page("dedup.md")))
    found = {heading: re.findall(r'"(.*)" → "(.*)"', body) for heading, _, body in sections}
    return {heading: pairs for heading, pairs in found.items() if pairs}


def test_the_briefing_is_the_one_on_its_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMSVC_ENTAILMENT_SECONDS", "600")  # so that a busy machine decides alike
    monkeypatch.setenv("MEMSVC_ENTAILMENT_WAIT_SECONDS", "280")
    exec(block("briefing.md", "python"), {})
    command, _, shown = block("briefing.md", "console").partition("\n")
    result = CliRunner().invoke(cli, shlex.split(command.removeprefix("$ memsvc ")))
    assert result.stdout == shown


@pytest.mark.parametrize("section", PROMISES | pairs_by_section())
def test_each_pair_has_the_outcome_of_its_section(memory, section):
    outcome, lines = PROMISES[section]
    for number, (old, new) in enumerate(pairs_by_section()[section]):
        namespace = f"pair-{number}"
        memory.store(old, namespace=namespace)
        [result] = memory.store(new, namespace=namespace).results
        briefed = {
            f"{each.text} (outdated)" if each.outdated_by else each.text
            for each in memory.brief(namespace=namespace)
        }
        assert result.outcome == outcome, new
        assert briefed == {line.format(old=old, new=new) for line in lines}
