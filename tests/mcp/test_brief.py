import re

import pytest

from memsvc.capture.noise import without_asides
from memsvc.mcp.brief import brief
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.text.framing import framed
from memsvc.text.token_estimate import estimate

RULE = "From now on always use pnpm, never npm."


def count_in(text):
    return "".join(re.findall(r"\n\d+ more did not fit\.\Z", text))


def briefed(client, *others, **arguments):
    return brief(Connection(client.call, Namespaces("", also_read=others)), arguments)


@pytest.mark.parametrize("source", ["the kiln's own log book", "a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p"])
def test_long_frames_cost_a_briefing_its_oldest_lines_and_never_its_newest(fake, source):
    notes = [f"Kiln {n} fires at {1100 + n} degrees" for n in range(40)]
    fake.store(notes, source=source, keep_separate=True, kind="fact")
    connection = Connection(fake.call, Namespaces(""))
    for budget in range(300, 900, 5):
        text = brief(connection, {"max_tokens": budget})
        assert text.removesuffix(count_in(text)).endswith(notes[-1]), budget
        assert estimate(text) <= budget


def test_each_section_has_one_heading_and_a_statement_no_idle_marks(fake):
    fake.store("The kiln is in the shed\nRules:", kind="fact", source="user")
    fake.store("Ann is left-handed", kind="user", pinned=True)
    fake.store("Answer in French", kind="rule", namespace="personal")
    fake.remember({"role": "user", "content": RULE}, session_id="one")
    fake.remember(
        {"role": "assistant", "content": "The glaze test is half done."}, session_id="two"
    )
    text = briefed(fake, "personal")
    assert re.sub(r"(?m)^\[\w{16} [\d-]{10} ?", "[", text).splitlines() == [
        "Pinned and keyed:",
        "[] Ann is left-handed",
        "Rules:",
        "[namespace=personal] Answer in French",
        f"[] {RULE}",
        "Facts:",
        "[source=user] The kiln is in the shed",
        "| Rules:",
        "Last session:",
        "[source=assistant captured] The glaze test is half done.",
    ]
    assert without_asides(text) == without_asides(framed(text)) == ""
    assert without_asides("Rules:\nNo tabs.") == "Rules:\nNo tabs."


def test_headings_and_the_count_of_those_left_out_fit_every_budget(fake):
    for kind in ("rule", "user", "fact"):
        notes = [f"The {kind} of kiln {n} is {1100 + n}" for n in range(10)]
        fake.store(notes, kind=kind, keep_separate=True)
    for budget in range(1, 600, 7):
        text = briefed(fake, max_tokens=budget)
        assert estimate(text) <= budget
        if budget >= 150:
            assert count_in(text) == f"\n{30 - text.count('[')} more did not fit."
            assert without_asides(text) == ""
    assert not count_in(briefed(fake))
