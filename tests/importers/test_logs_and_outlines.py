"""Memory banks, agents' memory files, Logseq graphs and rules files."""

import re
from datetime import datetime
from pathlib import Path

import pytest

from memsvc.importers.files import Options, read_file
from memsvc.text.secrets.screen import as_stored
from memsvc.v1.memory_pb2 import SECTION_FACTS, SECTION_RULES, SECTION_USER
from memsvc.v1.record_pb2 import Kind
from tests.support import texts

SAMPLES = Path(__file__).with_name("samples")


def read(content, name="notes.md", **options):
    return read_file(content.encode(), name, Options(**options))


def entries(content, name="notes.md", **options):
    return [note.entry for note in read(content, name, **options).notes]


def pieces(content, name="notes.md"):
    return texts(entries(content, name))


def times(content, **options):
    found = entries(content, **options)
    return [str(e.occurred_at.ToDatetime()) if e.HasField("occurred_at") else None for e in found]


@pytest.mark.parametrize(
    "item",
    [
        "* [2025-04-01 18:36:00] Redis it is.",
        r"\[2025-04-01 18:36:00\] - Redis it is.",
        '"2025-04-01 18:36" - Redis it is.',
        "- [x] ✅ **2025-04-01T20:36:00+02:00** Redis it is.",
        "3. Apr 1st, 2025 6:36 PM: Redis it is.",
        "- Apr\xa01,\xa02025 6:36\u202fPM Redis it is.",
        "- <2025-04-01 Tue 18:36> Redis it is.",
        "- 01.04.2025 18:36-19:00 Redis it is.",
        "- Redis it is (2025-04-01 18:36).",
        "| Date | Change |\n|-|-|\n| 2025-04-01 18:36 | Redis it is |",
        "**2025-04-01 18:36**\n\nRedis it is.",
        "## [1.2.0] - 2025-04-01 18:36\n- Redis it is.",
        "## v1.2.0 / 2025-04-01 18:36\n- Redis it is.",
        "## 2024-01-01\n- 2025-04-01 18:36 Redis it is.",
        "[2025-04-01 18:36] Queue\n- Redis it is.",
    ],
)
def test_an_item_is_dated_by_its_stamp(item):
    assert times(f"---\ndate: 2020-01-01\n---\n{item}") == ["2025-04-01 18:36:00"]


@pytest.mark.parametrize(
    "item",
    [
        "- 2025-04-01 is the deadline.",
        "- [[2025-04-01]] is the deadline.",
        "- The lease ran until 2025-04-01.",
        "- 2099-04-01: the lease ends.",
        "- [2025-04-01](log.md) has more.",
        "- [YYYY-MM-DD HH:MM:SS] - Summary",
        "Logs look like this:\n```\n\n2025-04-01 18:36:45 up\n2025-04-01 18:36:46 down\n```",
    ],
)
def test_a_date_among_the_words_dates_nothing(item):
    assert times(item) == [None]


@pytest.mark.parametrize(
    "item",
    [
        "- [ ] Send the invoice (2025-04-01)",
        "- TODO Send the invoice - 2025-04-01",
        "- Domain renewal, due (2025-04-01)",
        "- The contract ends - 2025-04-01",
        "## Deadlines\n- 2025-04-01: tax return",
        "Upcoming events:\n- Fair (2025-04-01)",
        "## Due dates\n| Date | What |\n|-|-|\n| 2025-04-01 | Rent |",
    ],
)
def test_the_day_that_a_thing_is_due_is_no_stamp(item):
    assert times(item) == [None]


def test_a_journal_dates_its_plans_and_a_log_its_next_steps():
    page = "- 2025-04-09: dentist\n- 2025-03-30: the fair"
    assert times(page, name="2025_04_01.md") == ["2025-04-01 00:00:00", "2025-03-30 00:00:00"]
    assert times("## Next steps\n- [2025-04-01 18:36] Fix it") == ["2025-04-01 18:36:00"]


@pytest.mark.parametrize("after", ["", "\n\n## Owner\nAna", "\n\n---", "\n2025-05-01"])
def test_a_date_that_heads_nothing_is_kept(after):
    assert pieces(f"## Deadline\n\n2025-04-01{after}")[0] == "Deadline: 2025-04-01"


@pytest.mark.parametrize("title", ["", " - **Queue**"])
def test_a_stamped_title_dates_the_record_below_it(title):
    record = "## Decision\n{}\n## Rationale\nIt is fast.\n\n"
    log = "".join(
        stamp + record.format(decision)
        for stamp, decision in [
            (f"[2025-04-01 18:36]{title}\n\n", "Redis"),
            (f"[2025-05-02 09:00]{title}\n\n", "Kafka"),
            ("", "NATS"),
        ]
    )
    assert times(log) == ["2025-04-01 18:36:00", "2025-05-02 09:00:00", None]
    assert all(piece.endswith("Rationale: It is fast.") for piece in pieces(log))


@pytest.mark.parametrize(
    "record",
    [
        "## {name}\n**Date:** {day}\n**Status:** {status}\n\n### Decision\nUse {name}.\n",
        "## {name}\n- Date: {day}\n- Status: {status}\n\nUse {name}.\n",
        "## {name}\n### Date\n{day}\n### Status\n{status}\n### Decision\nUse {name}.\n",
        "## Decision\nUse {name}.\n## Date\n{day}\n## Status\n{status}\n",
        "Use {name}.\nDate: {day}\nStatus: {status}\n§\n",
    ],
)
def test_each_record_of_a_note_has_its_own_status_and_date(record):
    log = "# Log\n" + record.format(name="Make", day="2022-01-05", status="Superseded")
    log += record.format(name="Just", day="2023-06-07", status="Accepted")
    assert [
        ("superseded" in each.text, Kind.Name(each.kind), each.occurred_at.ToDatetime().year)
        for each in entries(log)
        if "Use" in each.text
    ] == [(True, "KIND_NONE", 2022), (False, "KIND_UNSPECIFIED", 2023)]


@pytest.mark.parametrize(
    ("above", "is_marked"),
    [
        ("```yaml\nstatus: deprecated\n```", False),
        ("- NATS\n  - Status: Rejected", False),
        ("NATS\nStatus: Rejected\n\nRedis\nStatus: Accepted", False),
        ("## Context\nSlow.\n## NATS\nStatus: Rejected", False),
        ("## Metadata\n- Status: Rejected", True),
        ("## ADR 3: Queue\nStatus: Rejected", True),
    ],
)
def test_whose_status_it_is(above, is_marked):
    assert ("rejected" in pieces(f"{above}\n\n## Decision\nKafka.")[-1]) == is_marked


def test_each_line_of_a_log_is_a_memory():
    log = "2025-04-01: Redis,\nwith streams\n2025-04-02: Kafka\n"
    assert pieces(log) == ["2025-04-01: Redis,\nwith streams", "2025-04-02: Kafka"]
    assert times(f"{log}\nIt grew.\n- 2025-04-03: NATS")[::3] == [
        "2025-04-01 00:00:00",
        "2025-04-03 00:00:00",
    ]


def test_a_stamp_with_two_readings_is_not_guessed():
    item = "\n- [03/04/2025] Redis"
    assert times(item) == [None]
    assert re.search("line 2: .*--date-order", read(item).warnings[0])
    assert times(item, date_order="dmy") == ["2025-04-03 00:00:00"]
    assert times(f"{item}\n- [03/25/2025] Kafka")[0] == "2025-03-04 00:00:00"


def test_a_decision_keeps_its_reasons():
    *_, queue, degrees = entries((SAMPLES / "memory-bank/decisionLog.md").read_text())
    assert queue.text == (
        "Decision Log > Decision: [2025-04-01 18:36:45] Switched the queue to Redis.\n\n"
        "Rationale: Jobs were lost at each restart.\n\n"
        "Implementation Details: One stream for each kiln."
    )
    assert degrees.text.endswith("of a degree.\n\nRationale: Floats drifted in the daily sums.")
    assert degrees.occurred_at.ToDatetime() == datetime(2025, 4, 12, 8, 5)


@pytest.mark.parametrize(
    ("headings", "groups"),
    [
        ("## Decision, ## Rationale", ["01"]),
        ("## Intro, ## Problem, ## Fix, ## Problem, ## Fix, ## End", ["0", "12", "34", "5"]),
        ("## Slow, ## Cause, ## Fix, ## Crash, ## Cause, ## Fix", ["012", "345"]),
        ("## Decision, ### Grund, ## Decision (Debug), ### Grund", ["01", "23"]),
        ("## Ana, ### Likes, ## Bo, ### Likes", ["0", "1", "2", "3"]),
        ("## Note, ## Note, ## Note", ["0", "1", "2"]),
        ("## Usage, ## Rationale", ["0", "1"]),
    ],
)
def test_which_sections_belong_together(headings, groups):
    note = "".join(f"{heading}\nw{n}\n" for n, heading in enumerate(headings.split(", ")))
    assert ["".join(re.findall(r"w(\d)", piece)) for piece in pieces(note)] == groups


def test_each_reason_of_a_long_record_stands_behind_its_decision():
    reason = "It keeps the jobs. " * 40 + "Truly."
    record = f"## Decision\n[2025-04-01] Redis\n## Rationale\n- {reason}\n- And {reason}\n"
    assert pieces(record) == [
        "Decision: [2025-04-01] Redis",
        f"Decision > [2025-04-01] Redis > Rationale: {reason}",
        f"Decision > [2025-04-01] Redis > Rationale: And {reason}",
    ]
    assert set(times(record)) == {"2025-04-01 00:00:00"}


def test_logs_under_repeated_headings_keep_their_own_dates():
    note = "## Focus\n- Kilns\n## Changes\n- 2025-04-01: a\n- 2025-04-02: b\n" * 2
    assert times(note) == [None, "2025-04-01 00:00:00", "2025-04-02 00:00:00"] * 2


def test_each_entry_between_marks_is_one_memory():
    assert pieces((SAMPLES / "hermes/USER.md").read_text()) == [
        "Works in Tartu, and starts at seven.",
        "Wants short answers.\n\nTables are fine.",
        "Why: is how she opens every review.",
    ]
    assert pieces("# Ana\n## Tea\n- green\n§\n§\nSee § 4\n```\n§\n```\n§") == [
        "Ana: ## Tea\n- green",
        "Ana: See § 4\n```\n§\n```",
    ]
    assert len(pieces("<private>a\n§\nb</private>\n§\nc")) == 2


def test_a_logseq_graph(run_import):
    result = run_import(None, SAMPLES / "logseq", "--dry-run")
    page = {"type": "Place", "address": "4 Quay Lane"}
    assert [(line["text"], line["metadata"]) for line in result.lines] == [
        ("journals/2024_03_09 > Kiln: The relay stuck again", {}),
        ("journals/2024_03_09 > Kiln: Ordered a spare", {}),
        ("pages/Harbour Cafe: type: Place; address: 4 Quay Lane", page),
        ("pages/Harbour Cafe > Hours: Weekdays from 7 to 15", page),
        ("pages/Harbour Cafe > Hours: Closed in January", page),
        (
            "pages/Harbour Cafe > Menu: Rye bun\n  price:: 3 euros\n\t- Sold out by noon",
            page | {"price": "3 euros"},
        ),
        ("pages/Harbour Cafe > Menu: DONE Ask about oat milk", page),
    ]
    assert result.lines[-1]["tags"] == ["cafe", "harbour"]
    assert result.said.splitlines()[0] == "Passed over: empty day (3)"


def test_a_reference_gives_the_words_of_its_block(run_import, folder):
    hours, pay, lost = (f"64d1fb6b-ad66-404d-af00-709d67846da{end}" for end in "abc")
    graph = {
        "journals/a.md": f"- Checked: (({hours}))\n- [Hours]((({hours}))) hold\n- See (({pay}))",
        "journals/b.md": f"- Tea\n- See (({lost}))",
        "pages/Cafe___Hours%3F.md": f"- From 8\n  id:: {hours}",
        "pages/pay.md": f"- <private>\n- 40k\n  id:: {pay}\n- </private>",
    }
    result = run_import(None, folder(graph), "--dry-run")
    found = [line["text"] for line in result.lines]
    assert found[:2] == ["journals/a: Checked: From 8", "journals/a: Hours hold"]
    assert "pages/Cafe/Hours?: From 8" in found
    assert "40k" not in str(found)
    assert f"b.md, line 2: (({lost})) is in no block" in result.said


def test_a_comment_of_obsidian_leads_nothing():
    assert pieces("%% to sort %%\n- Tea\n\n%% a %% Jam %% b %%") == ["Tea", "%% a %% Jam %% b %%"]


@pytest.mark.parametrize("head", ["Dune", "## Dune"])
def test_a_blocks_properties_do_not_lead_the_blocks_under_it(head):
    thought = "The desert is the hero. " * 10 + "Yes."
    found = pieces(f"- {head}\n  rating:: 5\n\t- {thought}\n\t- {thought}")
    assert "rating:: 5" in found[0]
    assert found[1:] == [f"Dune: {thought}"] * 2


def test_an_outline_with_no_break_spaces():
    [entry] = entries("type::\xa0Log\n\n##\xa0Kiln\nid::\xa07\n\t-\xa0Stuck")[1:]
    assert (entry.text, entry.metadata) == ("Kiln: Stuck", {"type": "Log"})


@pytest.mark.parametrize(
    "note",
    [
        "- Ana <private>\n  pay:: 40k\n  </private>",
        "job:: <private>chef\npay:: 40k</private>\n\n- Ana",
        f"## Decision\n<private>Pay 40k. {'Yes. ' * 300}</private>\n## Rationale\nAna asked.",
    ],
)
def test_a_private_span_is_copied_nowhere(note):
    stored = str(list(map(as_stored, entries(note))))
    assert ("40k" in stored, "Ana" in stored) == (False, True)


def test_code_keeps_what_looks_like_an_outline():
    code = "```\nid:: 7\n## a\n\t-\n\t\t- b\n```"
    assert pieces(code) == [code]


def test_a_warning_counts_the_lines_that_were_left_out():
    assert "line 5: @a.md" in read("- a\n  id:: 7\n\t-\n\n@a.md").warnings[0]


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_second_block_of_front_matter(gap):
    first = "---\ndescription:\nglobs: *.py\nalwaysApply: false\n---\n"
    second = "---\ndescription: Style\nglobs: *.js\ntags: [code]\n---\n"
    [entry] = entries(f"{first}{gap}{second}- Use tabs", "rule.mdc")
    assert (entry.text, entry.tags) == ("Style (for files *.py): Use tabs", ["code"])


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        *(
            (name, "- Tabs", "RULE")
            for name in ("CLAUDE.md", "a/AGENTS.md", ".cursorrules", "a/.claude/rules/b/c.md")
        ),
        ("People/Claude.md", "- Tabs", "UNSPECIFIED"),
        ("rules/chess.md", "- Tabs", "UNSPECIFIED"),
        ("USER.md", "- Tabs", "USER"),
        ("a.md", "---\nname: a\ndescription: b\ntype: feedback\n---\nTabs", "RULE"),
        ("a.md", "Status: Rejected\n\nAlways use tabs.", "NONE"),
    ],
)
def test_a_file_may_tell_its_kind(name, content, kind):
    assert Kind.Name(entries(content, name)[-1].kind) == f"KIND_{kind}"


def test_the_first_briefing_has_the_rules_of_a_project(memory, run_import, folder):
    files = {
        "CLAUDE.md": "# CLAUDE.md\n## Never\n- Push to main\n## Style\n- Line length 100",
        "api/.cursor/rules/sql.mdc": "---\nglobs: *.sql\n---\nKeywords in capitals",
        "USER.md": "Starts at seven.",
        "notes.md": "- We decided to never deploy on Fridays\n- Buy milk",
        "mongo.md": "---\nstatus: rejected\n---\nAlways keep firings in MongoDB.",
    }
    run_import(memory, folder(files))
    sections = {each.text: each.section for each in memory.brief()}
    assert [text for text, section in sections.items() if section == SECTION_RULES] == [
        "Never: Push to main",
        "Style: Line length 100",
        "We decided to never deploy on Fridays",
        "api/sql (for files *.sql): Keywords in capitals",
    ]
    assert sections["USER: Starts at seven."] == SECTION_USER
    assert sections["mongo (rejected): Always keep firings in MongoDB."] == SECTION_FACTS


def test_a_long_rules_file_gives_its_rules_and_crowds_out_none(fake, run_import, folder):
    fake.store("Use pnpm here.", kind="rule")
    layout = "".join(f"- `src/m{n}/` contains the module m{n}.\n" for n in range(120))
    rules = f"## Git\n- Never push to main.\n- Commits must be signed.\n## Layout\n{layout}"
    run_import(fake, folder({"CLAUDE.md": rules}))
    assert texts(fake.brief(max_tokens=60))[:3] == [
        "Use pnpm here.",
        "Git: Never push to main.",
        "Git: Commits must be signed.",
    ]


def test_a_sync_mends_what_an_earlier_reading_stored(fake, run_import, folder):
    files = {"AGENTS.md": "- Tabs", "notes.md": "- [2025-04-01] Redis", "memory.md": "a\n§\nb"}
    session_id = run_import(None, folder(files), "--dry-run").last["session_id"]
    for source, content in files.items():
        fake.store(content.removeprefix("- "), source=source, session_id=session_id)
    before = {each.text: each.id for each in fake.list()}
    run_import(fake, folder(files), "--sync")
    rule, stamped, *others = fake.list()
    assert (rule.id, Kind.Name(rule.kind)) == (before["Tabs"], "KIND_RULE")
    assert stamped.id == before["[2025-04-01] Redis"]
    assert stamped.occurred_at.ToDatetime() == datetime(2025, 4, 1)
    assert texts(others) == ["a", "b"]
    assert run_import(fake, folder(files), "--sync").last["skipped"] == 4
