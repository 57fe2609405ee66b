"""Each piece of a note is true when it is read alone."""

from datetime import datetime
from pathlib import Path

import pytest

from memsvc.importers.files import Options, read_file
from tests.support import texts

SAMPLES = Path(__file__).with_name("samples")


def read(content, name="notes.md"):
    return read_file(content.encode(), name, Options())


def entries(content, name="notes.md"):
    return [note.entry for note in read(content, name).notes]


def pieces(content, name="notes.md"):
    return texts(entries(content, name))


def sample(path):
    return entries((SAMPLES / path).read_text(), path)


def test_two_people_keep_their_jobs(memory, run_import):
    assert run_import(memory, SAMPLES / "vault").last["merged"] == 0
    for name, tags, day in [
        ("Caspian Merriweather", ["logistics"], datetime(2025, 4, 2)),
        ("Ottilie Brandvold", ["pottery", "supplier"], datetime(2025, 3, 9)),
    ]:
        found = list(memory.list(source=f"People/{name}.md"))
        assert len(found) == 4
        for each in found:
            assert each.text.startswith(f"People > {name}")
            assert (each.tags, each.occurred_at.ToDatetime()) == (tags, day)
        best = next(iter(memory.recall(f"Where does {name.split()[0]} work?")))
        assert best.text == f"People > {name} > Relations: works_at [[Northfield Ceramics]]"
    assert "4 Quay Lane" in next(iter(memory.recall("Where is the Harbour Cafe?"))).text


DECISIONS = [
    *("Use Postgres", "Use Postgres for search", "Use Redis", "Use Redis for sessions"),
    *("Record decisions", "Record architecture decisions", "Adopt gRPC", "Use gRPC", "Drop REST"),
]


@pytest.mark.parametrize("status", ["Status: Accepted", "## Status\n\nAccepted"])
def test_nine_decisions_keep_their_titles(memory, run_import, folder, status):
    files = {
        f"{number:04}-{title.lower().replace(' ', '-')}.md": f"# {title}\n\n{status}\n"
        for number, title in enumerate(DECISIONS, 1)
    }
    assert run_import(memory, folder(files)).last["stored"] == 9
    assert len(list(memory.recall("Which decisions are accepted?"))) == 9
    assert "Drop REST" in next(iter(memory.recall("Was dropping REST accepted?"))).text


def test_a_decision_that_is_not_in_force_says_so_in_each_piece():
    record = (
        "# 3. Use Mongo\n\nDate: 2024-05-01\n\n## Status\n\nSuperseded by 7\n\n## Decision\nIt is."
    )
    last = entries(record, "0003-use-mongo.md")[-1]
    assert last.text == "3. Use Mongo (superseded) > Decision: It is."
    assert last.occurred_at.ToDatetime() == datetime(2024, 5, 1)


@pytest.mark.parametrize(
    ("status", "remark"),
    [
        ("| Status | Date |\n|---|---|\n| Deprecated | 2021-02-03 |", " (deprecated)"),
        ("Owner | **Status**\n:-- | --\nAna | `Rejected`", " (rejected)"),
        ("| | |\n|-|-|\n| Owner | Ana |\n| **Status** | Withdrawn |", " (withdrawn)"),
        ("| Status | Obsolete |\n|-|-|\n| Owner | Ana |", " (obsolete)"),
        ("**Status:** ~~Accepted~~ Superseded by ADR-9", " (superseded)"),
        ("> **Status**: ❌ Rejected", " (rejected)"),
        ("Date: 2021-02-03 | Status: :x: <b>Rejected</b>", " (rejected)"),
        ("## 📌 Status\n\nAccepted, then superseded by 9", " (superseded)"),
        ("Status: ~~Proposed~~ Accepted", ""),
        ("Status: Proposed → Accepted", ""),
        ("Status: Accepted; supersedes the deprecated ADR-2", ""),
        ("| Date | Status |\n|-|-|\n| May | Proposed |\n| June | Accepted |", ""),
        ("| Option | Status |\n|-|-|\n| Kafka | Accepted |\n| NATS | Rejected |", ""),
    ],
)
def test_a_status_however_it_is_written(status, remark):
    record = f"# Queue\n\n{status}\n\n## Decision\n\nKafka."
    assert pieces(record)[-1] == f"Queue{remark} > Decision: Kafka."


def test_a_note_of_only_properties_is_a_memory():
    [cafe] = sample("vault/Harbour Cafe.md")
    assert cafe.text == "Harbour Cafe: categories: Places; address: 4 Quay Lane; rating: 6"
    assert cafe.occurred_at.ToDatetime() == datetime(2025, 2, 1)


def test_a_daily_note_is_dated_by_its_name():
    found = sample("vault/Daily/2025-03-09.md")
    assert [each.occurred_at.ToDatetime() for each in found] == [datetime(2025, 3, 9)] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((f"{stem}.md", "Tea") for stem in ("2025-03-09-0138", "log 2025_03_09", "202503091200")),
        ("March 9th, 2025.md", "Tea"),
        ("2025-03-09.md", "---\ncreated: 2025-06-01\n---\nTea"),
        ("2020-01-01.md", "---\ndate: 9 March 2025\n---\nTea"),
        ("a.md", "+++\ndate = 2025-03-09\n+++\nTea"),
        ("a.md", '---\nCreated At: "[[2025-03-09]]"\n---\nTea'),
        ("a.md", "# Journal\n## 2025-03-08\nMilk\n## 2025-03-09\n### Noon\nTea"),
    ],
)
def test_where_a_date_comes_from(name, content):
    assert entries(content, name)[-1].occurred_at.ToDatetime() == datetime(2025, 3, 9)


@pytest.mark.parametrize("date", ["{{date}}", "03/09/2025"])
def test_a_date_that_cannot_be_read_stays_text(date):
    found = read(f"---\ndate: {date}\n---\n", "Trip.md")
    assert found.notes[0].entry.text == f"Trip: date: {date}"
    assert not found.notes[0].entry.HasField("occurred_at")
    assert "Trip.md, line 1: date" in found.warnings[0]


@pytest.mark.parametrize(
    "tags",
    ["[a, b c]", "a, b c", "\n  - a\n  - '#b c'", "\n- a\n- #b c", "#a #b c", "\n\t- a\n\t- b c"],
)
def test_tags_however_they_are_written(tags):
    [entry] = entries(f"---\ntags: {tags}\n---\nTea")
    assert (entry.text, entry.tags) == ("Tea", ["a", "b c"])


def test_properties_stay_text():
    front = "\n".join(
        [
            "zip code: 00710",
            "país: NO",
            "room: Bay #4",
            "motto: a: b",
            "",
            "kin:",
            "  aunt: Bo",
            "no:",
        ]
    )
    assert pieces(f"---\n{front}\n---\n![[People.base#View]]", "Ana.md") == [
        "Ana: zip code: 00710; país: NO; room: Bay #4; motto: a: b; kin: aunt: Bo"
    ]


@pytest.mark.parametrize("path", ["rule.mdc", "claude-memory/feedback_migrations.md"])
def test_colour_codes_and_trailing_spaces_change_nothing(path):
    saved = (SAMPLES / path).read_text().replace("\n", " \n\x1b[0m")
    assert entries(saved, path) == sample(path)


def test_prose_between_two_rules_is_no_front_matter():
    assert pieces("---\n\nTea is at five.\n\n---\n") == ["Tea is at five."]


def test_a_rule_keeps_its_scope():
    scope = "Rules for the legacy importer only (for files legacy/**/*.py, tools/*.py)"
    assert texts(sample("rule.mdc")) == [
        f"{scope}: Use tabs for indentation.",
        f"{scope}: Do not add type hints.",
    ]


@pytest.mark.parametrize(
    ("front", "label"),
    [
        ("globs: *.py, *.pyi", "Style (for files *.py, *.pyi)"),
        ('globs: ["*.py", "*.pyi"]', "Style (for files *.py, *.pyi)"),
        ("paths:\n  - **/*.py", "Style (for files **/*.py)"),
        ("applyTo: '**'", "Style"),
        ("globs: *.py\nalwaysApply: true", "Style"),
        ("description: For tests\nglobs:\nalwaysApply: false", "Style > For tests"),
    ],
)
def test_scopes(front, label):
    assert pieces(f"---\n{front}\n---\n# Style\n- Use tabs", "style.mdc") == [f"{label}: Use tabs"]


def test_a_file_of_a_memory_folder_is_one_memory():
    [entry] = sample("claude-memory/feedback_migrations.md")
    assert entry.text == (
        "feedback-migrations: Ask before running any database migration.\n\n"
        "**Why:** One of them locked the orders table for an hour.\n\n"
        "**How to apply:** Show the plan, then wait for a yes."
    )
    assert (entry.tags, entry.metadata) == (["feedback"], {})


def test_project_rules_keep_their_steps_examples_and_reasons():
    found = read((SAMPLES / "project-rules.md").read_text(), "CLAUDE.md")
    assert [note.entry.text.removeprefix("Kiln scheduler > ") for note in found.notes] == [
        "Release steps: 1. Bump the version in `pyproject.toml`.",
        "Release steps: 2. Run `make check`.",
        "Release steps: 3. Only then, push the tag.",
        "Errors: Never swallow an exception like this\n```python\ntry:\n    fire()\n"
        "except Exception:\n    pass\n```\n\n**Why:** it hid a stuck relay for a week.",
    ]
    assert "line 3: @docs/style.md is not followed" in found.warnings[0]


def test_a_list_keeps_the_last_sentence_of_a_long_paragraph():
    paragraph = "The orders live in one large database. " * 6 + "Never drop a table\nwithout:"
    assert pieces(f"{paragraph}\n\n- a backup\n- a review") == [
        paragraph,
        "Never drop a table without: a backup",
        "Never drop a table without: a review",
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Never do these\n- Push", ["Never do these: Push"]),
        ("Never do these.\n- Push", ["Never do these.", "Never do these.\n- Push"]),
        ("Never say:\n\n> It is easy", ["Never say:\n\n> It is easy"]),
        ("Never:\n\n<!-- c -->\n\n- Push", ["Never: Push"]),
        ("1. Stop\n1. Copy\n1. Start", ["1. Stop", "2. Copy", "3. Start"]),
        ("- Use tabs\n- Why: habit\n- Be brief", ["Use tabs\nWhy: habit", "Be brief"]),
        ("- Stop\n- Copy\n\nWhy: locks", ["- Stop\n- Copy\n\nWhy: locks"]),
        ("Ask.\n\n**How to apply:**\n- Wait", ["Ask.\n\n**How to apply:**\n- Wait"]),
        ("- @types/node\n- @docs/a.md", ["@types/node"]),
        ("#\xa0Trips\n-\xa0a coat\n-\u202fcash", ["Trips: a coat", "Trips: cash"]),
        ("a <!-- b\n\n<!-- c\n\n- d", ["a <!-- b", "<!-- c: d"]),
    ],
)
def test_what_belongs_together(content, expected):
    assert pieces(content) == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("Ana.md", "- Tea", "Ana: Tea"),
        ("Ana.md", "# Likes\n- Tea", "Ana > Likes: Tea"),
        ("ana-ruiz.md", "# Ana Ruiz\n## Likes\n- Tea", "Ana Ruiz > Likes: Tea"),
        ("p17.md", "---\nname: Ana\n---\n- Tea", "p17 > Ana: Tea"),
        ("AGENTS.md", "- Tea", "Tea"),
    ],
)
def test_titles(name, content, expected):
    assert pieces(content, name) == [expected]


@pytest.mark.parametrize(
    "content",
    [
        "Never do the following.\n\nRun `rm -rf` on the data volume.",
        "Avoid these mistakes.\n\nPush to main.\n\nSkip the tests.",
        "What is below is wrong.\n\nPush to main.",
        "**Don't**\n\nPush to main.",
        "**Q: Can I deploy on Friday?**\n\nNo.",
        "Q: Deploys on Friday\n\n**A:** No.",
        "<bad-example>\n\nconst a = any;\n\n- b\n\n</bad-example>",
        'Not so:\n\n<example type="bad">\nconst a = any;\n\nlet b;\n</example>',
        "- <private>Pay is 40k\n- Bonus is 4k</private>",
        f"Pay is <private>40k\n\n## Bonus\n\n{'Large. ' * 99}</private>",
    ],
)
def test_what_would_mislead_alone_stays_whole(content):
    assert pieces(f"Tea.\n\n{content}\n\nIs it hot?\n\nYes.") == [
        "Tea.",
        content,
        "Is it hot?\n\nYes.",
    ]


def test_each_piece_of_a_long_element_keeps_its_tag():
    long = "Push to main. " * 30 + "Twice."
    content = f"<div>\n\n<bad-example>\n\n{long}\n\n- Skip\n\n</bad-example>\n\nTea\n\n</div>"
    first, item, last = pieces(content)
    assert (first, last) == (f"bad-example: {long}", "Tea")
    assert item.startswith("bad-example: ")
    assert item.endswith("- Skip")


def test_a_tag_in_code_encloses_nothing():
    assert len(pieces("Open with `<a>`.\n\nTea.\n\nClose with `</a>`.")) == 3


def test_a_fence_that_never_ends_is_read_to_the_end():
    found = read("- a\n\n```\ncode\n\nmore")
    assert [note.entry.text for note in found.notes] == ["a", "```\ncode\n\nmore"]
    assert "line 3: this code block never ends" in found.warnings[0]


@pytest.mark.parametrize("start", ["", "<div>\n", "<!-- a -->"])
def test_unclosed_comments_take_linear_time(start):
    """In quadratic time, this many would outlast the timeout of a test."""
    assert "".join(pieces(start + "<!--" * 300_000)).count("<!--") == 300_000


def test_a_long_sentence_over_bullets_is_a_memory_of_its_own_too():
    head, child = "Fire " * 50 + "slowly", "Wait " * 40 + "a day"
    assert pieces(f"- {head}\n  - {child}") == [head, f"{head}: {child}"]
