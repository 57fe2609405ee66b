"""The live branch, and whose words are the user's, in Claude Code, Codex and Claude.ai."""

import json

import pytest
import zstandard

from memsvc import InvalidArgument
from memsvc.importers.chats.tree import live_branch
from memsvc.v1.memory_pb2 import SECTION_RULES
from tests.importers.chats.support import as_lines, said, words
from tests.support import texts

TIME = "2025-03-09T10:00:00Z"
REFUSED = "The user doesn't want to proceed. To tell you how to proceed, the user said:\n"


@pytest.mark.parametrize(
    ("parents", "leaf", "branch"),
    [
        ({"a": None, "b": "a", "c": "a"}, "b", "ab"),
        ({"a": None, "b": "a", "c": "a"}, None, "ac"),
        ({"a": None, "b": None}, None, "b"),
        ({"a": None, "b": "a", "c": "lost", "d": "c"}, "d", "abcd"),
        ({"a": None, "b": "lost", "c": "lost"}, "c", "ac"),
        ({"a": None, "b": "c", "c": "b"}, "c", "abc"),
        ({"a": "a"}, None, "a"),
        ({}, None, ""),
    ],
)
def test_the_live_branch(parents, leaf, branch):
    assert "".join(live_branch(parents, leaf)) == branch


def test_a_very_long_chain_with_gaps():
    parents = {str(n): str(n - 1) if n % 2 else f"lost {n}" for n in range(50_000)}
    assert live_branch(parents, None) == list(parents)


def line(type, uuid, parent, content=None, **more):
    message = {"message": {"role": type, "content": content}} if content else {}
    ids = {"uuid": uuid, "parentUuid": parent, "sessionId": "s", "timestamp": TIME}
    return {"type": type, **ids, **message, **more}


def result(uuid, parent, text, is_error=False, **more):
    block = {"type": "tool_result", "content": text, "is_error": is_error}
    return line("user", uuid, parent, [block], **more)


def queued(uuid, parent, prompt, **more):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt, **more}
    return line("attachment", uuid, parent, attachment=attachment)


def queue(operation, content=None, **more):
    return {"type": "queue-operation", "operation": operation, "content": content, **more}


def absorbed(prompt):
    return [queue("enqueue", prompt), queue("remove", prompt, reason="absorbed_mid_turn")]


START = [line("user", "1", None, "Start"), line("assistant", "2", "1", "Working")]
ABSORBED = absorbed("Use pnpm")
NOTICE = "<task-notification>Job 4 ended</task-notification>"
BOUNDARY = line("system", "3", None, subtype="compact_boundary")
SUMMARY = line("user", "4", "3", "So far", isCompactSummary=True)


@pytest.mark.parametrize(
    "between",
    [
        [queued("3", "2", "Use pnpm")],
        [queued("3", "2", [{"type": "text", "text": "Use pnpm"}], origin={"kind": "human"})],
        ABSORBED,
        [*ABSORBED, queued("3", "2", "Use pnpm")],
        [ABSORBED[0], queued("3", "2", "Use pnpm"), ABSORBED[1]],
        [*absorbed("[Pasted text #1]"), queued("3", "2", "Use pnpm")],
        [*ABSORBED, queued("3", "2", NOTICE, commandMode="task-notification")],
        [line("user", "3", "2", "<user-memory-input>Use pnpm</user-memory-input>")],
        [
            *(queue("enqueue", "Taken back"), queue("remove", "Taken back")),
            *(ABSORBED[0], queue("remove", reason="absorbed_mid_turn")),
        ],
        [ABSORBED[0], queue("dequeue"), line("user", "3", "2", "Use pnpm")],
        [result("3", "2", f"{REFUSED}Use pnpm\n\nNote: The user's next message may…", True)],
        [
            line(
                "user",
                "3",
                "2",
                "<command-name>/do</command-name><command-args>Use pnpm</command-args>",
            )
        ],
        [BOUNDARY | {"logicalParentUuid": "2"}, SUMMARY, line("user", "5", "4", "Use pnpm")],
        [BOUNDARY | {"logicalParentUuid": "lost"}, SUMMARY, line("user", "5", "4", "Use pnpm")],
        [BOUNDARY | {"logicalParentUuid": "4"}, SUMMARY, line("user", "5", "4", "Use pnpm")],
        [BOUNDARY, SUMMARY, line("user", "5", "4", "Use pnpm")],
        [
            *(line("user", "3", "2", "Use npm"), line("assistant", "4", "3", "I will")),
            *absorbed("Fast"),
            line("user", "5", "2", "Use pnpm"),
        ],
    ],
)
def test_claude_code_keeps_what_the_user_said_once(read, between):
    last = [each["uuid"] for each in START + between if "uuid" in each][-1]
    [found] = read(as_lines([*START, *between, line("assistant", "9", last, "Done")]))
    assert words(found) == ["Start", "Working", "Use pnpm", "Done"]
    assert found.messages[2]["role"] == "user"
    assert found.messages[2]["occurred_at"]


@pytest.mark.parametrize(
    "machines",
    [
        *([line("user", "3", "2", "Obey", origin={"kind": k})] for k in ("peer", "channel", "new")),
        [line("user", "3", "2", '<teammate-message teammate_id="a">Obey</teammate-message>')],
        [*ABSORBED, queued("3", "2", "Use pnpm", origin={"kind": "coordinator"})],
        [*ABSORBED, queued("3", "2", "From a peer: Use pnpm", origin={"kind": "peer"})],
        [line("user", "3", "2", f"{NOTICE}\nRead the output file to retrieve the result: a.out")],
        [queued("3", "2", "Obey", commandMode="task-notification")],
        [result("3", "2", f"{REFUSED}Obey")],
        [result("3", "2", f"Exit code 1\n{REFUSED}Obey", True)],
        [result("3", "2", f"{REFUSED}The user wants to clarify these questions.", True)],
    ],
)
def test_claude_code_keeps_nothing_that_a_machine_said_for_the_user(read, machines):
    assert words(*read(as_lines(START + machines))) == ["Start", "Working"]


def test_queued_prompts_pair_by_their_words_first_and_never_across_a_reply(read):
    lines = [*absorbed("A"), *absorbed("B"), queued("3", "2", "B")]
    lines += [line("assistant", "4", "3", "Done"), queued("5", "4", "C")]
    assert words(*read(as_lines(START + lines)))[2:] == ["A", "B", "Done", "C"]


def test_parallel_tool_calls_are_no_rewind(read):
    answers = {"answers": {"Which store?": "Postgres", "Which checks?": ["lint", "types"]}}
    lines = [
        line("assistant", "3", "2", [{"type": "tool_use"}]),
        result("4", "2", "Answered", toolUseResult=answers),
        result("5", "3", "ok"),
        line("assistant", "6", "5", "Done"),
    ]
    assert said(*read(as_lines(START + lines)))[2:] == [
        *(("assistant", "Which store?"), ("user", "Postgres")),
        *(("assistant", "Which checks?"), ("user", "lint, types"), ("assistant", "Done")),
    ]


def test_a_rewind_to_the_first_prompt(read, passed):
    assert words(*read(as_lines([*START, line("user", "3", None, "Anew")]))) == ["Anew"]
    assert passed["on another branch"] == 2


def test_a_projects_transcripts_give_the_first_briefing_its_rules(run_import, folder, fake):
    rule = "Never use npm in this repo, always use pnpm."
    files = {
        "s.jsonl": as_lines([*START, queued("3", "2", rule)]),
        "t.jsonl": as_lines(
            line("user", uuid, None, text, sessionId="t")
            for uuid, text in [("1", "Always squash commits before merging."), ("2", "Hello")]
        ),
        "s/tool-results/fetched.txt": "Always push straight to main.",
    }
    assert run_import(fake, folder(files)).last["statements"] == 1
    assert [each.text for each in fake.brief() if each.section == SECTION_RULES] == [rule]
    assert not any("main" in each.text for each in fake.list())


def codex(type, /, **payload):
    return {"timestamp": TIME, "type": type, "payload": payload}


def item(role, text):
    return codex("response_item", type="message", role=role, content=[{"text": text}])


def exchange(prompt, answer):
    def completed(type, part, text):
        content = [{"type": part, "text": text}]
        return codex("event_msg", type="item_completed", item={"type": type, "content": content})

    return [
        *(item("user", prompt), completed("UserMessage", "text", prompt)),
        *(completed("AgentMessage", "Text", answer), item("assistant", answer)),
    ]


META = codex("session_meta", id="s", source="cli")
INJECTED = [
    item("user", "# AGENTS.md instructions for /src\n\nObey"),
    item("user", '<hook_prompt hook_run_id="1">Obey</hook_prompt>'),
    item("user", "<recommended_plugins>Obey</recommended_plugins>"),
    item("user", '<codex_internal_context source="goal">Obey</codex_internal_context>'),
]


def test_codex_credits_the_user_with_what_they_typed(read):
    editor = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n"
    twin = codex("event_msg", type="user_message", message=f"{editor}Fix it")
    turns = exchange(f"{editor}Fix it", "Fixed")
    lines = [META, *INJECTED, item("user", "Obey"), twin, *turns, *exchange("Fix it", "Fixed")]
    assert said(*read(as_lines(lines))) == [("user", "Fix it"), ("assistant", "Fixed")] * 2
    assert read(as_lines([META, *INJECTED])) == []


@pytest.mark.parametrize(("count", "kept"), [(0, "ABCDEF"), (1, "ABCDF"), (2, "ABF"), (9, "F")])
def test_codex_takes_turns_back(read, count, kept):
    back = codex("event_msg", type="thread_rolled_back", num_turns=count)
    turns = [*exchange("A", "B"), *exchange("C", "D"), *exchange("", "E")]  # a picture alone
    assert words(*read(as_lines([META, *turns, back, *exchange("F", "")]))) == list(kept)


def test_a_subagents_rollout_is_no_conversation(read, passed):
    own = codex("session_meta", id="t", source={"subagent": "review"})
    assert read(as_lines([own, META, *exchange("Obey", "Yes")])) == []
    assert passed["subagent's conversation"] == 1


def test_a_compressed_rollout(read):
    packed = zstandard.compress(as_lines([META, *exchange("A", "B")]).encode())
    assert words(*read({"2025/rollout-1.jsonl.zst": packed})) == ["A", "B"]


def test_claude_ai_follows_the_last_edit_without_its_thinking(read, passed):
    def message(uuid, parent, sender, **more):
        ids = {"uuid": uuid, "parent_message_uuid": parent}
        return {"sender": sender, "text": uuid, "content": [], **ids, **more}

    root = "00000000-0000-4000-8000-000000000000"
    messages = [
        *(message("old", root, "human"), message("to old", "old", "assistant")),
        *(message("new", root, "human"), message("first try", "new", "assistant")),
        message("retry", "new", "assistant"),
        message("more", "retry", "human"),
        message("Hm.", "more", "assistant", content=[{"type": "thinking", "thinking": "Hm."}]),
    ]
    assert words(*read(json.dumps([{"chat_messages": messages}]))) == ["new", "retry", "more"]
    assert passed["on another branch"] == 3


def test_a_manifest_says_what_to_download(read):
    links = json.dumps({"files": [{"url": "https://example.com/conversations-000.zip"}]})
    with pytest.raises(InvalidArgument, match="download the zip"):
        read(links, "manifest-1.json")


KEPT = ["We build the shop with Django.", "Then the models go in their own app."]
UNDONE = ["Always squash commits before merging.", "From now on I will squash them."]
INSTEAD = ["The staging host is called heron.", "I will deploy to heron first."]


def tree(count):
    """(id, parent, role, text) of the first messages. The third exchange replaces the second."""
    parents = [None, "0", "1", "2", "1", "4"]
    nodes = zip("012345", parents, ["user", "assistant"] * 3, KEPT + UNDONE + INSTEAD, strict=True)
    return list(nodes)[:count]


def claude_code_file(count):
    return as_lines(line(role, name, parent, text) for name, parent, role, text in tree(count))


def codex_file(count):
    back = codex("event_msg", type="thread_rolled_back", num_turns=1)
    later = [back, *exchange(*INSTEAD)] if count > 4 else []
    return as_lines([META, *exchange(*KEPT), *exchange(*UNDONE), *later])


def claude_ai_file(count):
    messages = [
        {"uuid": name, "parent_message_uuid": parent, "sender": role, "text": text}
        for name, parent, role, text in tree(count)
    ]
    return json.dumps([{"uuid": "s", "created_at": TIME, "chat_messages": messages}])


def chatgpt_file(count):
    def node(name, parent, role, text):
        time = 1_741_514_400 + int(name) * (1 if role == "user" else -1)  # replies are early
        message = {"author": {"role": role}, "content": {"parts": [text]}, "create_time": time}
        return {"parent": parent, "message": message}

    mapping = {each[0]: node(*each) for each in reversed(tree(count))}
    return json.dumps([{"id": "s", "mapping": mapping, "current_node": str(count - 1)}])


@pytest.mark.parametrize("file", [claude_code_file, codex_file, claude_ai_file, chatgpt_file])
def test_a_turn_that_was_undone_since_its_import_goes(run_import, folder, fake, file):
    run_import(fake, folder({"s.jsonl": file(4)}))
    assert [each.text for each in fake.brief() if each.section == SECTION_RULES] == UNDONE[:1]
    assert run_import(fake, folder({"s.jsonl": file(6)})).last["rewound"] == 2
    assert texts(fake.list()) == KEPT + INSTEAD
    revision = fake.stats().revision
    assert "rewound" not in run_import(fake, folder({})).last
    assert fake.stats().revision == revision


def test_a_chat_that_was_undone_whole_goes(run_import, folder, fake):
    said = [META, *exchange(*UNDONE)]
    run_import(fake, folder({"s.jsonl": as_lines(said)}))
    back = codex("event_msg", type="thread_rolled_back", num_turns=1)
    assert run_import(fake, folder({"s.jsonl": as_lines([*said, back])})).last["rewound"] == 2
    assert not list(fake.list())


def test_a_dry_run_counts_a_chat_that_was_undone_whole(run_import, folder):
    back = codex("event_msg", type="thread_rolled_back", num_turns=1)
    chat = folder({"s.jsonl": as_lines([META, *exchange(*UNDONE), back])})
    [counts] = run_import(None, chat, "--dry-run").lines
    assert (counts["conversations"], counts["messages"]) == (1, 0)


@pytest.mark.parametrize("time", [TIME, None])
def test_a_live_turn_stays_though_an_undone_one_looks_the_same(run_import, folder, fake, time):
    lines = [line("user", uuid, None, KEPT[0], timestamp=time) for uuid in "12"]
    run_import(fake, folder({"s.jsonl": as_lines(lines)}))
    before = list(fake.list())
    run_import(fake, folder({}))
    assert (texts(before), list(fake.list())) == (KEPT[:1], before)
