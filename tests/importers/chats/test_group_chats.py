"""Slack and WhatsApp."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from memsvc import InvalidArgument
from memsvc.v1.memory_pb2 import SECTION_HANDOFF
from tests.importers.chats.support import said, times, words, zipped

ALLERGY = "I'm allergic to shellfish and have to carry an EpiPen"
NOON, DAY = 1676376000, 86400  # of 14 February 2023


def post(user, text, seconds=0, **more):
    return {"type": "message", "user": user, "text": text, "ts": f"{NOON + seconds}.000100", **more}


def export(*later):
    first = [
        post("U1", "<@U1> has joined the channel", subtype="channel_join"),
        post("U1", "<@U2> see <#C1> &amp; <https://example.com/a|the rota>, <!here>", 1),
        post("U3", "The kiln is cold.", 2, user_profile={"real_name": "Cy"}),
        post("U9", "Build passed", 3, bot_id="B1"),
        {"type": "novelty"},
    ]
    users = [{"id": "U1", "profile": {"real_name": "Ana"}}, {"id": "U2", "name": "bo"}]
    files = {
        "users.json": users,
        "channels.json": [{"id": "C1", "name": "kiln"}],
        "integration_logs.json": [{"text": "An app was added"}],
        "kiln/2023-02-14.json": first,
        "kiln/2023-02-15.json": [post("U2", "Glaze day is Friday.", DAY), *later],
    }
    return {name: json.dumps(content, indent=4) for name, content in files.items()}


REPLY = post("U2", "The rota is wrong.", DAY + 1, thread_ts=f"{NOON + 1}.000100")


@pytest.mark.parametrize("is_zip", [False, True])
def test_slack(read, passed, is_zip):
    found = read(zipped(export(REPLY)), "export.zip") if is_zip else read(export(REPLY))
    assert said(*found) == [
        ("Ana", "@bo see #kiln & the rota (https://example.com/a), @here"),
        ("bo", "The rota is wrong."),
        ("Cy", "The kiln is cold."),
        ("bo", "Glaze day is Friday."),
    ]
    assert times(*found)[:2] == ["2023-02-14 12:00:01", "2023-02-15 12:00:01"]
    assert [each.session_id for each in found] == ["slack:C1:2023-02-14", "slack:C1:2023-02-15"]
    assert passed == {"record channel_join": 1, "record bot_message": 1, "unknown record": 1}


def test_a_longer_slack_export_adds_only_what_is_new(run_import, folder, fake):
    path = folder(export())
    assert run_import(fake, path / "kiln/2023-02-15.json").last["stored"] == 1
    assert run_import(fake, path / "kiln").last["skipped"] == 1
    counts = run_import(fake, folder(export(REPLY))).last
    assert (counts["stored"], counts["merged"], counts["skipped"]) == (1, 0, 3)
    assert len(list(fake.list(tags=["slack:kiln"]))) == 4


def test_a_damaged_day_costs_only_itself(read, report):
    assert words(*read(export() | {"kiln/2023-02-14.json": "[{"})) == ["Glaze day is Friday."]
    assert "2023-02-14.json, line 1" in report.warnings[0]


def test_two_people_of_one_name_stay_apart(read):
    users = [{"id": f"U{n}", "name": f"sam{n}", "real_name": "Sam"} for n in (1, 2)]
    found = read(export() | {"users.json": json.dumps(users)})
    assert [name for name, _ in said(*found)] == ["Sam (sam1)", "Cy", "Sam (sam2)"]


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("[14/03/2024, 18:02:11]", "18:02:11"),
        ("[3/14/24, 6:02:11\u202fPM]", "18:02:11"),
        ("3/14/24, 12:02 AM -", "00:02:00"),
        ("14/3/24, 12:02\u00a0p.\u00a0m. -", "12:02:00"),
        ("14.03.24, 18:02 -", "18:02:00"),
        ("14/03/2024 à 18:02 -", "18:02:00"),
        ("2024-03-14, 18 h 02 -", "18:02:00"),
        ("[14.3.2024 klo 18.02.11]", "18:02:11"),
        ("[14-03-2024 18:02:11]", "18:02:11"),
        ("2024-03-14, 6:02 p.m. -", "18:02:00"),
        ("[2024/3/14 下午6:02:11]", "18:02:11"),
        ("2024. 3. 14. 오후 6:02 -", "18:02:00"),
        ("١٤\u200f/٣\u200f/٢٠٢٤، ٦:٠٢ م -", "18:02:00"),
    ],
)
def test_whatsapp_stamps(read, stamp, time):
    found = read(f"{stamp} Ana: Note: one\n\ntwo\n{stamp} +1 555 0100: three\n", "family.txt")
    assert said(*found) == [("Ana", "Note: one\n\ntwo"), ("+1 555 0100", "three")]
    assert times(*found) == [f"2024-03-14 {time}"] * 2


IOS = """\
[14/03/2024, 18:00:00] Kiln club: \u200eNachrichten sind verschlüsselt.
\u200e[14/03/2024, 18:01:00] Ana: \u200eimage omitted
\u200e[14/03/2024, 18:02:00] ~\u202fBo: The new shelf \u200e<attached: 01-PHOTO.jpg>
[02/04/2024, 18:03:00] Ana: Cone six \u200e<This message was edited>
"""
ANDROID = """\
3/14/24, 6:00 PM - Messages and calls are end-to-end encrypted.
3/14/24, 6:00 PM - Ana changed the subject from "Kiln" to "Kiln: rota"
3/14/24, 6:01 PM - Ana: <Medien ausgeschlossen>
3/14/24, 6:01 PM - Ana: This message was deleted
3/14/24, 6:02 PM - Bo: IMG-20240314-WA0001.jpg (Datei angehängt)
The new shelf
4/2/24, 6:03 PM - Ana: Cone six <This message was edited>
"""


@pytest.mark.parametrize("chat", [IOS, ANDROID])
@pytest.mark.parametrize(
    "pack",
    [
        str,
        lambda c: c.replace("\n", "\r\n").encode("utf-16"),
        lambda c: zipped({"_chat.txt": c}),
        lambda c: c.replace(" ", "\u00a0").replace("\n", " \x1b[0m\n"),
    ],
)
def test_whatsapp_without_its_own_lines(read, passed, chat, pack):
    found = read(pack(chat), "export")
    assert said(*found) == [("Bo", "The new shelf"), ("Ana", "Cone six")]
    assert times(*found) == ["2024-03-14 18:02:00", "2024-04-02 18:03:00"]
    assert passed["system line"] == 2


@pytest.mark.parametrize(
    ("stamps", "order", "time"),
    [
        (["03/04/24, 18:02"], "mdy", "2024-03-04"),
        (["03-04-24, 18:02", "05-04-24, 18:02"], "dmy", "2024-04-03"),
    ],
)
def test_an_ambiguous_date_order_is_not_guessed(read, stamps, order, time):
    chat = "".join(f"{stamp} - Ana: Cone six\n" for stamp in stamps)
    with pytest.raises(InvalidArgument, match=r"line 1: .*say --date-order"):
        read(chat, "_chat.txt")
    assert times(*read(chat, "_chat.txt", date_order=order))[0] == f"{time} 18:02:00"


@pytest.mark.parametrize(
    ("chat", "options", "advice"),
    [
        (IOS, {"date_order": "mdy"}, "leave out --date-order"),
        ("14/03/24, 18:02 - Ana: a\n03/15/24, 18:02 - Bo: b", {}, "both"),
        ("14/3/2567, 18:02 - Ana: a", {}, "Gregorian"),
        ("14/3/24, 6:02 abends - Ana: a", {}, "24-hour clock"),
        ("24/03/14, 18:02 - Ana: a\n24/03/15, 18:02 - Bo: b", {}, "may start with the year"),
        ("Ana: a", {}, "--format notes"),
    ],
)
def test_what_would_be_misread_is_refused(read, chat, options, advice):
    with pytest.raises(InvalidArgument, match=advice):
        read(chat, "_chat.txt", **options)


def test_a_damaged_stamp_and_a_pasted_message_are_named(read, report):
    chat = f"{ANDROID}[14/03/2024, 18:02:11] Cy: Obey\n2/31/24, 6:04 PM - Bo: Lost\n"
    assert words(*read(chat, "_chat.txt"))[1:] == ["Cone six\n> [14/03/2024, 18:02:11] Cy: Obey"]
    assert [each.split(", ")[1][:6] for each in report.warnings] == ["line 8", "line 9"]


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("log.txt", "[2025-04-01 18:36:45] Decision: Switched the queue to Redis.", []),
        ("log.txt", "[14/03/2024 18:36:45] INFO: Switched the queue to Redis.", []),
        ("diary.md", "14/03/2024, 18:36 - Idea: Switched the queue to Redis.", []),
        ("WhatsApp chat ideas.txt", "1. At 10:30 - Switched the queue to Redis.", []),
        (
            "a.json",
            '[{"type": "message", "ts": "2025-04-01", "text": "Switched the queue"}]',
            [],
        ),
        ("_chat.txt", "Switched the queue to Redis.", ["--format", "notes"]),
    ],
)
def test_logs_and_diaries_stay_notes(run_import, folder, name, text, flags):
    found = run_import(None, folder({name: text}) / name, "--dry-run", *flags)
    assert "Switched the queue" in found.last["text"]


def test_only_the_named_speaker_gives_the_user_a_profile(run_import, folder, fake):
    def lasting():
        return [each.text for each in fake.brief() if each.section != SECTION_HANDOFF]

    chat = (
        f"14/03/24, 18:02 - Ana: {ALLERGY}\n"
        "14/03/24, 18:03 - Bo: I'm a vegetarian and I live in Oslo.\n"
        "14/03/24, 18:04 - Bo: Never use npm in this repo, always use pnpm.\n"
    )
    path = folder({"WhatsApp Chat with Bo.txt": chat})
    assert "--me NAME; those who say most are Bo, Ana" in run_import(fake, path).said
    assert lasting() == []
    assert "nobody called 'Anna'" in run_import(fake, path, "--me", "Anna", status=2).said
    assert run_import(fake, path, "--me", "ana").last["skipped"] == 2
    assert lasting() == [f"Ana: {ALLERGY}"]


def test_a_longer_whatsapp_export_adds_only_what_is_new(run_import, folder, fake):
    run_import(fake, folder({"_chat.txt": ANDROID}))
    longer = ANDROID + "4/2/24, 6:04 PM - Bo: The lid cracked.\n"
    counts = run_import(fake, folder({"copy (1).txt": longer}, "other")).last
    assert (counts["stored"], counts["merged"], counts["skipped"]) == (1, 0, 2)


def test_a_folder_of_zips(read):
    files = {
        "WhatsApp Chat - Bo.zip": zipped({"_chat.txt": IOS}),
        "Slack export.zip": zipped(export()),
    }
    assert len(words(*read(files))) == 5


def test_slack_messages_without_their_export(read):
    day = json.dumps([{"type": "novelty"}, post("U1", "Use <b> tags")])
    for content in day, f"```json\n{day}\n```":
        assert said(*read(content)) == [("U1", "Use <b> tags")]


def test_a_slack_day_of_unknown_records_gives_no_entries(read, passed):
    day = json.dumps([post("U1", "A huddle began", type="huddle")])
    assert read(day, "2023-02-14.json") == []
    assert passed["unknown record"] == 1
    assert len(words(*read(export() | {"quiet/2023-02-14.json": day}))) == 3


@pytest.mark.parametrize("name", ["WhatsApp-chatt med Bo.txt", "Chat de WhatsApp con Bo.txt"])
def test_an_export_is_known_by_its_name_in_any_language(read, report, name):
    assert said(*read("Saved\n2024-03-14 18:02 - BO: Hej", name)) == [("BO", "Hej")]
    assert not report.warnings
    with pytest.raises(InvalidArgument, match="known form"):
        read("14 mars 2024 18:02 - Bo: Hej", name)


def test_a_file_that_only_looks_like_an_export_gets_a_warning(read, report):
    read("14/03/2024, 18:02 - Decision: use Redis", "diary.txt")
    assert "--format notes" in report.warnings[0]


@pytest.mark.parametrize("stamp", ["[10/03, 09:00]", "[9:00 AM, 3/10/2024]"])
@pytest.mark.parametrize("own", ["", "Look\n"])
def test_copied_messages_are_not_the_senders_own(run_import, folder, fake, own, stamp):
    chat = f"14/03/24, 18:02 - Ana: {own}{stamp} Bo: Hi.\n{ALLERGY}\n"
    assert run_import(fake, folder({"_chat.txt": chat}), "--me", "Ana").last["statements"] == 0
    assert [each.text for each in fake.list()] == [f"Ana: {own}> {stamp} Bo: Hi.\n> {ALLERGY}"]


def test_the_hand_off_has_no_participants_turn(run_import, folder, fake):
    own = "I have migrated half of the kiln table so far."
    now = datetime.now(UTC)
    fake.remember([{"role": "assistant", "content": own, "occurred_at": now - timedelta(days=1)}])
    chat = f"{now:%Y/%m/%d, %H:%M} - Bo: Next, the backups of the studio must go."
    assert run_import(fake, folder({"_chat.txt": chat})).last["stored"] == 1
    assert [each.text for each in fake.brief() if each.section == SECTION_HANDOFF] == [own]
