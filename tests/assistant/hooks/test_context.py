from memsvc.assistant.hooks.output import LONGEST_OUTPUT, output
from memsvc.assistant.hooks.seen import Seen
from memsvc.mcp.fitting import Match
from memsvc.mcp.format import line
from memsvc.v1.memory_pb2 import Memory


def test_a_memory_is_new_only_with_a_new_text_or_a_new_wording():
    seen = Seen("s")
    seen.add(Memory(id="a", text="It is hot. It is dry. [It is warm.] [No rain]"))
    seen.add(Memory(id="a", text="It is hot. It is dry. [It is sunny.]"))
    for brackets in ("", " [No rain]", " [It is sunny.] [It is warm.]"):
        assert seen.has(Memory(id="a", text=f"It is hot. It is dry.{brackets}"))
    assert not seen.has(Memory(id="a", text="It is hot. It is dry. [It is windy.]"))
    assert not seen.has(Memory(id="a", text="It is hot."))


def test_a_statement_was_seen_with_its_turn_and_not_with_anothers():
    seen = Seen("s")
    seen.add(Memory(id="turn", text="Ann: Thanks. I am vegan.", source="Ann", captured=True))
    statement = {"id": "statement", "captured": True, "kind": "KIND_USER"}
    assert seen.has(Memory(text="Ann: I am vegan.", source="Ann", **statement))
    assert not seen.has(Memory(text="Bo: I am vegan.", source="Bo", **statement))


def test_a_correction_that_is_too_long_takes_its_rejected_turn_along():
    correction = Memory(id="c", text="No. " * LONGEST_OUTPUT)
    rejected, other = Memory(id="r", text="Done.", rejected_by="c"), Memory(id="o", text="Other.")
    matches = [Match(each, line(each)) for each in (correction, rejected, other)]
    assert output(matches)[1] == matches[2:]
