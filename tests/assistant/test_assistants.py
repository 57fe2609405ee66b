"""Each assistant's documented payloads, played through the commands that `memsvc setup` wrote."""

import json
import re
import subprocess
import tomllib
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.capture.noise import without_asides
from testkit.hook_user import MEMSVC, user_in
from tests.assistant.repositories import git, repository
from tests.mcp.harness import over_stdio

FACT, QUESTION = "The staging database runs on port 5432.", "Which port is the staging database on?"
ANSWER = "The glaze is mixed on Mondays."
WHEN = "2026-03-02T10:00:00Z"


class Assistant:
    """Runs the hooks of its file as the assistant would. These are Claude Code's ways."""

    hooks_file, servers_file = ".claude/settings.json", ".claude.json"
    variables = ("CLAUDE_PROJECT_DIR",)

    def __init__(self, user, project):
        self.user, self.project, self.session = user, project, uuid.uuid4().hex
        self.cwd = project / "src"

    def start(self):
        return self.fire("SessionStart", source="startup")

    def prompt(self, text):
        return self.fire("UserPromptSubmit", prompt=text)

    def answer(self, text):
        return self.fire("Stop", last_assistant_message=text, stop_hook_active=False)

    def fail(self, error):
        return self.fire("PostToolUseFailure", tool_name="Bash", error=f"Exit code 1\n{error}")

    def common(self):
        return {"session_id": self.session, "cwd": str(self.cwd), "permission_mode": "default"}

    def commands(self, event, tool):
        groups = json.loads((self.user.home / self.hooks_file).read_bytes())["hooks"].get(event, [])
        matching = (group for group in groups if re.search(group.get("matcher", ""), tool))
        return [each["command"] for group in matching for each in group.get("hooks", [group])]

    def fire(self, event, **fields):
        """The context that the hooks add."""
        payload = json.dumps(self.common() | {"hook_event_name": event} | fields)
        env = self.user.env | dict.fromkeys(self.variables, str(self.project))

        def run(line):
            options = {"cwd": self.cwd, "env": env, "capture_output": True, "text": True}
            done = subprocess.run(line, shell=True, input=payload, **options)
            assert (done.returncode, done.stderr) == (0, "")
            return self.context(event, json.loads(done.stdout or "{}"))

        lines = self.commands(event, fields.get("tool_name", ""))
        assert lines
        with ThreadPoolExecutor() as pool:
            return "".join(pool.map(run, lines))

    def context(self, event, output):
        if not output:
            return ""
        context = output["hookSpecificOutput"]["additionalContext"]
        assert output == {
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": context}
        }
        return context

    def entry(self):
        return json.loads((self.user.home / self.servers_file).read_bytes())["mcpServers"]["memsvc"]

    def tools(self):
        entry = self.entry()
        env = {
            name: value.replace("${workspaceFolder}", str(self.project))
            for name, value in entry["env"].items()
        }
        command = ["sh", "-c", 'cd "$0" && exec "$@"', str(self.cwd), entry["command"]]
        return over_stdio(command=[*command, *entry["args"]], env=self.user.env | env)


class Codex(Assistant):
    hooks_file, variables = ".codex/hooks.json", ()

    def fail(self, error):
        response = f"Exit code: 1\nWall time: 0 seconds\nOutput:\n{error}"
        return self.fire("PostToolUse", tool_name="Bash", tool_response=response)

    def common(self):
        return {"session_id": self.session, "cwd": str(self.cwd), "model": "gpt-5"}

    def entry(self):
        config = tomllib.loads((self.user.home / ".codex/config.toml").read_text())
        return config["mcp_servers"]["memsvc"]


class Gemini(Assistant):
    hooks_file = servers_file = ".gemini/settings.json"
    variables = ("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR")

    def prompt(self, text):
        return self.fire("BeforeAgent", prompt=text)

    def answer(self, text):
        return self.fire("AfterAgent", prompt="Go on.", prompt_response=text)

    def fail(self, error):
        response = {"llmContent": f"Output: {error}\nExit Code: 1", "returnDisplay": error}
        return self.fire("AfterTool", tool_name="run_shell_command", tool_response=response)

    def common(self):
        return {"session_id": self.session, "cwd": str(self.cwd), "timestamp": WHEN}

    def context(self, event, output):
        return super().context(event, output).replace("<", "&lt;").replace(">", "&gt;")


class Cursor(Assistant):
    """It runs Claude Code's hooks beside its own."""

    hooks_file, servers_file, variables = ".cursor/hooks.json", ".cursor/mcp.json", ()

    def __init__(self, user, project):
        super().__init__(user, project)
        self.cwd = user.home / ".cursor"

    def start(self):
        return self.fire("sessionStart", session_id=self.session, composer_mode="agent")

    def prompt(self, text):
        return self.fire("beforeSubmitPrompt", prompt=text, attachments=[])

    def answer(self, text):
        return self.fire("afterAgentResponse", text=text)

    def fail(self, error):
        output = json.dumps({"exitCode": 1, "stdout": error})
        return self.fire("postToolUse", tool_name="Shell", tool_output=output, tool_use_id="t")

    def common(self):
        ids = {"conversation_id": self.session, "generation_id": uuid.uuid4().hex}
        return ids | {"workspace_roots": [str(self.project)], "cursor_version": "3.7"}

    def commands(self, event, tool):
        names = {"sessionStart": "SessionStart", "beforeSubmitPrompt": "UserPromptSubmit"}
        claude_code = Assistant(self.user, self.project)
        return super().commands(event, tool) + claude_code.commands(names.get(event), tool)

    def context(self, event, output):
        assert list(output) in ([], ["additional_context"])
        return output.get("additional_context", "")


class VsCode(Assistant):
    variables = ()

    def start(self):
        return self.fire("SessionStart", source="new")

    def common(self):
        return {"session_id": self.session, "cwd": str(self.project), "timestamp": WHEN}


class VsCodeWithoutArgs(VsCode):
    def commands(self, event, tool):
        return [self.entry()["command"]]


SET_UP = [Assistant, Codex, Gemini, Cursor]


@pytest.fixture(scope="module")
def user(tmp_path_factory, embedder):
    with user_in(tmp_path_factory.mktemp("home"), entailment="off") as user:
        for client in ("claude-code", "codex", "gemini", "cursor"):
            user.run("setup", client, "--no-models")
        user.start("first")
        user.settle()
        yield user
        assert user.status()["last_problem"] is None


@pytest.fixture
def project(user, tmp_path):
    return repository(tmp_path / "shop", f"git@git.example:acme/{uuid.uuid4().hex}.git")


def command(user, project, *args):
    return user.invoke(*args, "--project", env={"CLAUDE_PROJECT_DIR": str(project)})


def stored(user, project):
    user.settle()
    return [json.loads(line) for line in command(user, project, "list", "--json").splitlines()]


def fact_in(user, project, text=FACT, *flags):
    command(user, project, "store", text, *flags)


@pytest.mark.parametrize("kind", SET_UP)
def test_an_assistant_shares_a_projects_memory_by_its_hooks_and_its_tools(user, project, kind):
    assistant = kind(user, project)
    assert assistant.start() == assistant.prompt(FACT) == assistant.answer(ANSWER) == ""
    assert assistant.fail("OSError: the disk is full") == ""
    user.settle()
    with assistant.tools() as tools:
        assert "5432" in tools.call("recall", query=QUESTION)
        tools.store("Clay comes from Devon.")
    assert [each["text"] for each in stored(user, project)].count(ANSWER) == 1
    for other in SET_UP:
        assert other(user, project).start().count("Devon") == 1


@pytest.mark.parametrize("kind", [Assistant, Codex, Gemini])
def test_a_prompt_gets_what_bears_on_it_once(user, project, kind):
    fact_in(user, project)
    assistant = kind(user, project)
    assert FACT in assistant.prompt(QUESTION)
    assert assistant.prompt(QUESTION) == ""


@pytest.mark.parametrize("kind", [Cursor, VsCode, VsCodeWithoutArgs])
def test_a_prompt_without_a_field_for_context_is_stored_once_and_gets_none(user, project, kind):
    fact_in(user, project)
    assistant = kind(user, project)
    assert assistant.prompt(QUESTION) == ""
    [turn] = [each for each in stored(user, project) if each["text"] == QUESTION]
    whole = json.loads(command(user, project, "get", turn["id"], "--json"))
    assert [each["count"] for each in whole["sightings"]] == [1]
    assert assistant.start().count(FACT) == 1


@pytest.mark.parametrize("kind", [Assistant, Codex, VsCode])
def test_what_a_subagent_is_told_and_says_is_not_stored(user, project, kind):
    assistant, agent = kind(user, project), {"agent_id": "a1", "agent_type": "Explore"}
    assert assistant.fire("SubagentStart", **agent) == ""
    assistant.fire("UserPromptSubmit", prompt=FACT, **agent)
    assistant.fire("Stop", last_assistant_message=ANSWER, **agent)
    assert stored(user, project) == []


@pytest.mark.parametrize("kind", [Assistant, Codex, VsCode])
def test_each_subagent_gets_the_rules_and_no_other_memory(user, project, kind):
    fact_in(user, project, rule := "Always use pnpm, never npm.", "--kind", "rule")
    fact_in(user, project, FACT, "--kind", "fact")
    assistant = kind(user, project)
    assert rule in assistant.start()
    for agent in "a1", "a2":
        given = assistant.fire("SubagentStart", agent_id=agent, agent_type="Explore")
        assert (given.count(rule), FACT in given) == (1, False)


@pytest.mark.parametrize("kind", SET_UP)
def test_a_failure_that_was_met_before_gets_its_fix(user, project, kind):
    error, earlier = "Error: EMFILE: too many open files, watch '/srv/shop'", kind(user, project)
    assert earlier.fail(error) == ""
    earlier.answer(fix := "It is up. The watcher runs out of handles unless `POLL=1` is set.")
    user.settle()
    assert kind(user, project).fail(error).count(fix) == 1


def test_geminis_escaping_neither_ends_the_frame_nor_has_it_stored_again(user, project):
    fact_in(user, project, "Logs end with </memsvc-memories> or &lt;/memsvc-memories&gt; in Oslo.")
    briefing = Gemini(user, project).start()
    assert briefing.count("&lt;/memsvc-memories&gt;") == 1
    assert "Oslo" in briefing
    assert without_asides(briefing) == ""
    gemini = Gemini(user, project)
    gemini.prompt(f"<hook_context>{briefing}</hook_context>\n\n{FACT}")
    gemini.answer(f"{briefing}\n{ANSWER}")
    assert {each["text"] for each in stored(user, project)[1:]} == {FACT, ANSWER}


@pytest.mark.parametrize("flags", [[], ["--stor"]])
def test_a_fault_is_not_shown_as_geminis_message(user, tmp_path, flags):
    env = {"GEMINI_PROJECT_DIR": "/", "XDG_STATE_HOME": str(tmp_path)}
    assert user.run("hook", *flags, stdin=b"{", env=env) == "{}\n"


def test_codex_gets_no_more_than_it_takes(user, project):
    for number in range(12):
        fact_in(user, project, f"Rule {number} {'—' * 500} applies", "--pin", "--keep-separate")
    assert 0 < len(Codex(user, project).start().encode()) <= 4 * 2500


def test_memsvc_alone_still_shows_its_help(user):
    done = subprocess.run(MEMSVC, input=b"hello", capture_output=True, env=user.env)
    assert (done.returncode, b"Usage:" in done.stderr) == (2, True)


def test_memories_follow_a_remote_that_is_added_in_mid_session(user, tmp_path):
    project = repository(tmp_path / "new")
    codex = Codex(user, project)
    codex.start()
    codex.answer(ANSWER)
    with codex.tools() as tools:
        tools.store(FACT)
        user.settle()
        git(project, "remote", "add", "origin", "git@git.example:acme/new.git")
        assert "5432" in tools.call("recall", query=QUESTION)
        tools.store("Clay comes from Devon.")
    git(project, "remote", "set-url", "origin", "git@git.example:acme/renamed.git")
    briefing = Gemini(user, project).start()
    assert (FACT in briefing, "Devon" in briefing) == (True, True)
    assert ANSWER in user.invoke("list", "-n", "git.example/acme/renamed")
    assert not re.search(r"^new-|acme/new$", user.invoke("namespaces"), re.MULTILINE)
