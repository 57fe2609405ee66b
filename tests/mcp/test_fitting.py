from memsvc.mcp.fitting import Match, fitting, joined
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import SECTION_HANDOFF, Memory

TURNS = [
    Match(Memory(id=str(number), section=SECTION_HANDOFF), f"- The tests of part {number} pass.")
    for number in range(3)
]


def test_lines_fit_with_their_heading_in_any_room():
    for room in range(-1, estimate(joined(TURNS)) + 1):
        shown = fitting(TURNS, room)
        assert estimate(joined(shown)) <= max(room, 0)
        assert bool(shown) == (room >= estimate(joined(TURNS[:1])))
