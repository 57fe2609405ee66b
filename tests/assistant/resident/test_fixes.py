"""An error that was met before brings its fix."""

import pytest

from memsvc.assistant.hooks.fixes import error_lines
from tests.support import texts

LOCK = "error: canceling statement due to statement timeout"
TRACE = f"> migrate up\n{LOCK}\n    at async lock (db/pg.js:{{}}:9)\nELIFECYCLE Command failed"
FIX = "The migrator's advisory lock hangs through the pooler, so run migrations with `DIRECT_URL`."


def test_an_error_that_the_user_pasted_brings_its_answer_to_a_tool_and_to_a_prompt(hooks):
    hooks.prompt("one", f"migrate just sits there\n{TRACE.format(19)}")
    hooks("Stop", "one", FIX)
    hooks.prompt("one", "rename the cart helper")
    hooks("Stop", "one", "Renamed it to `cartTotal`.")
    for given in (
        hooks.fail("tool", TRACE.format(44)),
        hooks.fail("tool", TRACE.format(44), agent_id="a1"),
        hooks.prompt("pasted", f"the release is stuck again\n{LOCK}"),
    ):
        assert given.count(FIX) == 1
        assert "cartTotal" not in given
        assert "sits there" not in given
    assert hooks.fail("tool", TRACE.format(45)) == ""  # it was shown


def test_a_tools_error_brings_the_answer_that_mended_it_and_is_not_stored(hooks):
    error = "Error: EMFILE: too many open files, watch '/srv/{}/src'"
    hooks.prompt("one", "start the dev server")
    assert hooks.fail("one", error.format("shop")) == ""
    hooks("Stop", "one", fix := "It is up. The watcher runs out of handles unless `POLL=1` is set.")
    assert not any("EMFILE" in text for text in texts(hooks.memory.list()))
    assert fix in hooks.fail("two", f"\x1b[31m{error.format('other')}\x1b[0m")
    assert hooks.fail("three", "Error: EACCES: permission denied, open '/etc/hosts'") == ""


def test_an_answer_that_says_nothing_of_an_error_is_not_its_fix(hooks):
    hooks.fail("one", error := "ReferenceError: custmer is not defined")
    hooks("Stop", "one", "Added the endpoint and five tests.")
    assert hooks.fail("two", error) == ""


def test_a_fix_that_the_user_rejected_gives_way_to_the_next(hooks):
    hooks.prompt("one", f"migrate just sits there\n{LOCK}")
    hooks("Stop", "one", "I raised the statement timeout to ten minutes.")
    hooks.prompt("one", "No, that's wrong, undo it. It still hangs.")
    hooks("Stop", "one", FIX)
    given = hooks.fail("two", TRACE.format(19))
    assert (FIX in given, "ten minutes" in given) == (True, False)


def test_a_stored_fix_comes_with_its_error(hooks):
    hooks.memory.store(note := f'On "{LOCK}", run the migration with DIRECT_URL.')
    hooks.memory.store("Statements are sent at the end of the month.")
    given = hooks.fail("s", TRACE.format(19))
    assert (note in given, "month" in given) == (True, False)


@pytest.mark.parametrize(
    "output", ["Exit code 1", "Tests: 2 failed, 40 passed, 42 total", "make: *** [test] Error 2"]
)
def test_a_line_that_only_says_that_something_failed_is_no_error(output):
    assert error_lines(output) == []
