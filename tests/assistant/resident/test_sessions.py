"""Working sessions through the real hook and MCP processes. The assistant itself is not run."""

import random
import subprocess

from memsvc.text.framing import PREAMBLE
from testkit.fake_secrets import fill
from testkit.hook_user import MEMSVC, user_in
from testkit.waiting import eventually
from tests.mcp.harness import over_stdio

TOKEN = fill("ghp_{a36}", random.Random(7))


def git(folder, *args):
    subprocess.run(["git", "-C", folder, *args], check=True, capture_output=True)


def assert_leads_its_old_value(context):
    new, old = (
        line for line in context.splitlines() if "staging database" in line and "?" not in line
    )
    assert ("port 6543" in new, "probably_outdated" in new) == (True, False)
    assert ("port 5432" in old, "probably_outdated" in old) == (True, True)


def test_a_decision_reaches_the_third_session_with_its_new_value_and_no_secret(
    tmp_path, entailment
):
    with user_in(tmp_path) as user:
        clone = tmp_path / "second-clone"
        (clone / "src").mkdir(parents=True)
        for folder, url in (
            (user.project, f"https://ada:{TOKEN}@git.example/acme/shop.git"),
            (clone, "git@git.example:acme/shop"),
        ):
            git(folder, "init")
            git(folder, "remote", "add", "origin", url)

        assert user.start("one") == ""
        user.prompt("one", "We decided to store prices as integer cents, never as floats.")
        user.answer("one", "I changed the Price column to an integer, and migrated the orders.")
        user.prompt("one", "The staging database runs on port 5432.")
        user.prompt("one", f"Push the release with {TOKEN} <private>my salary is 61k</private>")
        user.hook("PostCompact", "one", trigger="auto", compact_summary=f"Released with {TOKEN}.")
        user.hook("SessionEnd", "one", reason="other")
        env = user.env | {"CLAUDE_PROJECT_DIR": str(user.project)}
        with over_stdio("--resident", "--project", env=env, command=[*MEMSVC, "mcp"]) as tools:
            tools.store("Releases go out on Tuesdays", key="release-day")
            tools.store("Ada likes short commit messages", namespace="personal")
            assert "namespace: git.example/acme/shop" in tools.call("stats")
            user.settle()
            assert "integer cents" in tools.call("recall", query="How are prices stored?")
            [process] = user.processes()

            # The second session outlives a crash, and its MCP process reconnects.
            assert "port 5432" in user.start("two")
            process.kill()
            eventually(lambda: not user.processes())
            assert "replaced" in tools.call(
                "store", text="Releases go out on Fridays", key="release-day"
            )
            assert "crashed" in user.status()["last_problem"]["cause"]
            assert user.prompt("two", "Which port is the staging database on?") == ""  # seen
            user.prompt("two", "The staging database now runs on port 6543.")
            user.settle()
            eventually(lambda: "review_queue" not in tools.call("stats"), 120)

        elsewhere = {"cwd": str(clone / "src")}
        context = user.start("three", **elsewhere)
        assert PREAMBLE in context
        for held in ("integer cents", "port 6543", "on Fridays", "short commit messages"):
            assert held in context
        assert "on Tuesdays" not in context
        assert_leads_its_old_value(context)
        assert user.prompt("three", "Which port is the staging database on?", **elsewhere) == ""
        context = user.prompt("unbriefed", "Which port is the staging database on?", **elsewhere)
        assert_leads_its_old_value(context)
        assert "integer cents" not in context
        assert "integer cents" not in user.start("other", cwd=str(tmp_path))

        assert user.run("stop") == "Stopped.\n"
        assert user.files_with("Push the release with [redacted: ")
        assert user.files_with(TOKEN) == [user.project / ".git" / "config"]
        assert not user.files_with("my salary")
