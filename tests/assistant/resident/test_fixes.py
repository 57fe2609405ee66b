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


# What a tool prints around an error, two errors, and the answer that mended the first.
TOOLS = {
    "pytest": (
        "=== FAILURES ===\n    except Exception as error:\n>       raise\nE       {}\n"
        "=== short test summary info ===\n=== 1 failed, 41 passed in 1.23s ===",
        "sqlite3.OperationalError: no such table: coupons",
        "assert 3 == 4",
        "The test database was stale. Running `make db-reset` before pytest fixes it.",
    ),
    "python": (
        "Traceback (most recent call last):\n    raise ImportError(message) from error\n{0}\n"
        "During handling of the above exception, another exception occurred:\n{0}",
        "ModuleNotFoundError: No module named 'yaml'",
        "ModuleNotFoundError: No module named 'redis'",
        "The cause was that the virtualenv was not active. Use `uv run manage.py` instead.",
    ),
    "jest": (
        "FAIL src/cart.test.ts\n  ● Test suite failed to run\n\n    {}\n\nRan all test suites.\n"
        "npm error Lifecycle script `test` failed with error:",
        "SyntaxError: Cannot use import statement outside a module",
        "ReferenceError: TextEncoder is not defined",
        "nanoid ships only ESM, so jest could not parse it. I added `transformIgnorePatterns`.",
    ),
    "cargo": (
        "   Compiling thiserror v1.0.61\nerror{}\n --> src/main.rs:3:5\n"
        'error: could not compile `shop` (bin "shop") due to 1 previous error',
        "[E0432]: unresolved import `tokio::fs`",
        "[E0382]: borrow of moved value: `cart`",
        "The import failed because tokio's `fs` feature was off. I enabled it in Cargo.toml.",
    ),
    "go": (
        "--- FAIL: TestSaveOrder (0.02s)\n    store_test.go:41: {}\nFAIL",
        "go-sqlite3 requires cgo to work. This is a stub",
        "got 3 rows, want 4",
        "The sqlite driver needs cgo, so the tests must run with `CGO_ENABLED=1`.",
    ),
    "gradle": (
        "> Task :app:compileJava FAILED\n\n* What went wrong:\n"
        "Execution failed for task ':app:compileJava'.\n> {}\n\n* Try:\n"
        "> Run with --stacktrace option to get the stack trace.\nBUILD FAILED in 7s",
        "Unsupported class file major version 65",
        "Could not resolve all files for configuration ':app:compileClasspath'.",
        "Gradle was running on JDK 21, which it does not support. JDK 17 fixes the build.",
    ),
    "docker": (
        '#8 1.204 {}\n#8 ERROR: process "/bin/sh -c pip install ." did not complete successfully',
        "Error: pg_config executable not found.",
        "ERROR: No matching distribution found for numpy==9.1",
        "psycopg2 needs the Postgres headers to build. I added `libpq-dev` to the Dockerfile.",
    ),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_what_a_tool_prints_around_every_error_makes_no_two_alike(hooks, tool):
    output, error, other, fix = TOOLS[tool]
    hooks.fail("one", output.format(error))
    hooks("Stop", "one", fix)
    assert fix in hooks.fail("two", output.format(error))
    assert hooks.fail("three", output.format(other)) == ""


def test_a_later_answer_that_passes_over_the_error_does_not_hide_its_fix(hooks):
    for session, answer in ("one", FIX), ("two", "Added the endpoint and five tests."):
        hooks.fail(session, LOCK)
        hooks("Stop", session, answer)
    given = hooks.fail("three", LOCK)
    assert (FIX in given, "endpoint" in given) == (True, False)


def test_a_slip_with_a_file_tool_has_no_fix(hooks):
    hooks.fail("one", slip := "String to replace not found in file.", tool_name="Edit")
    hooks("Stop", "one", FIX)
    assert hooks.fail("two", slip, tool_name="Edit") == ""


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


def test_a_message_without_a_word_for_error_is_found_at_the_end():
    message = "[bundler] Mismatch between the runtime version and the plugin version"
    assert error_lines(f"switched branches and got this\n\n{message}\n\nwhy") == [message]
