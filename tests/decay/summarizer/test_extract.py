import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc.decay.summarizer.extract import keywords, summarize, terse
from memsvc.text.token_estimate import estimate

PARAGRAPHS = Path(__file__).parents[3] / "testkit/data/paragraphs.jsonl"
BEFORE = (
    "The group met in the library after lunch and talked at length about how the season had gone. "
    "Most people felt that the workshops were the best part and hoped for more of them. "
)
AFTER = (
    " Afterwards there was tea in the garden, and the conversation drifted to holidays and pets."
    " The chair thanked everyone warmly for coming and promised to send round some photographs."
)


def in_order(words, text):
    rest = iter(text.replace(",", " ").replace(". ", " ").rstrip(".").split())
    return all(word in rest for word in words.split())


def test_paragraphs_shrink_to_their_shares():
    notes = [json.loads(line)["text"] for line in PARAGRAPHS.read_text("utf-8").splitlines()]
    summaries = [summarize(note) for note in notes]
    full = sum(map(estimate, notes))
    assert 0.25 * full < sum(map(estimate, summaries)) <= 0.40 * full
    assert 0.07 * full < sum(estimate(keywords(each)) for each in summaries) <= 0.15 * full


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("The proxy listens on port 8081.", "port 8081"),
        ("Kiln 4 fires at 1180 degrees.", "Kiln 4 1180 degrees"),
        ("Give him 75 mg of carprofen.", "75 mg carprofen"),
        ("Replies must stay under 200 ms.", "under 200 ms"),
        ("The frost reached -12 overnight.", "-12"),
        ("Shipping takes 3 to 5 days.", "3 to 5 days"),
        ("The lease runs for three years.", "three years"),
        ("Dr. Okafor has room No. 12 now.", "room 12"),
        ("The timeout went from 30 seconds to 90 seconds.", "timeout from 30 to 90"),
        ("Coverage fell by 4% to 81%.", "Coverage by 4% to 81%"),
        ("The parcel weighs less than 5 kg.", "parcel less than 5 kg"),
        ("The budget is $ 400.", "budget $ 400"),
        ("The parking space costs 80 euros.", "parking space 80 euros"),
        ("He takes apixaban, 5 mg at night.", "apixaban 5 mg night"),
        ("Do not, for any reason, restart the database.", "not for any reason restart database"),
        ("Never push to main.", "Never push main"),
        ("Never, ever commit secrets.", "Never ever commit secrets"),
        ("Adyen is approved for Europe but not for Canada.", "Adyen approved but not Canada"),
        ("Ondine does not eat meat and loves prawns.", "not eat meat and loves prawns"),
        ("Ondine does not eat shellfish.", "Ondine not eat shellfish"),
        ("Ondine doesn’t eat shellfish.", "Ondine doesn’t eat shellfish"),
        ("Never deploy the billing service on Fridays.", "Never deploy billing service Fridays"),
        ("Tobiah is no longer a member.", "Tobiah no longer member"),
        ("The bug is in getUserById and in src/app/main.py.", "getUserById src/app/main.py"),
        ("Always pass --no-cache to it.", "--no-cache"),
        ("It is filed as ticket OPS-3312.", "ticket OPS-3312"),
        ("See https://example.org/a?b=c for more.", "https://example.org/a?b=c"),
        ("Run `make clean all` first.", "`make clean all`"),
    ],
)
def test_a_fact_stays_with_what_it_belongs_to(sentence, kept):
    text = BEFORE + sentence + AFTER
    summary = summarize(text)
    assert estimate(summary) < estimate(text) / 2
    assert in_order(kept, summary)
    assert in_order(kept, keywords(summary))


@pytest.mark.parametrize(
    ("sentence", "word", "guard"),
    [
        ("Ondine never eats prawns, Langoustines or Mussels.", "Langoustines", "never"),
        ("We might move the Observatory to Reykjavik.", "Reykjavik", "might"),
        ("If the audit fails, we close Warehouse 9.", "9", "If"),
        ("Dad stopped Warfarin and now takes Apixaban 5.", "Apixaban", "and now takes"),
        ("Ondine cannot swim, but she can ride Bus 12.", "Bus", "but"),
        ("It was not the cache; the fault was in nginx.conf.", "nginx.conf", ";"),
        ("Unlike the older A12, this one charges by cable.", "A12", "Unlike"),
        ("The Reykjavik launch was cancelled.", "Reykjavik", "cancelled"),
    ],
)
def test_a_word_never_stays_without_what_turns_its_meaning(sentence, word, guard):
    short = keywords(summarize(f"{sentence} {BEFORE}{AFTER}"))
    assert word in short
    assert guard in short


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "今天下午大家在会议室讨论了新仓库的搬迁计划，觉得时间比较紧张。仓库的备用钥匙放在三楼。"
            "搬迁期间不要使用货梯，物业会安排工人帮忙搬运大件的设备。经理希望大家提前整理好自己的物品。",
            ["备用钥匙", "三楼", "不要使用货梯"],
        ),
        (
            "昨日の会議では新しい倉庫への引っ越しについて話し合いました。予備の鍵は3階にあります。"
            "田中さんはエビを食べません。引っ越しの間は業者が大きな荷物を運んでくれるそうです。",
            ["鍵は3階", "田中さんはエビを食べません"],
        ),
        (
            "Das Team hat sich am Nachmittag getroffen, um über den Umzug zu sprechen. Ondine isst "
            "Muscheln nicht. Alle waren zufrieden, und die Stimmung war gut. Bald geht es weiter.",
            ["Ondine isst Muscheln nicht"],
        ),
        (
            f"{BEFORE}\n```py\nif status != 200:\n    retry(delay=30)\nkill it -9\n```\n{AFTER}",
            ["if status != 200:\n    retry(delay=30)", "kill it -9"],
        ),
    ],
    ids=["Chinese", "Japanese", "German", "code"],
)
def test_other_languages_and_code(text, kept):
    short = keywords(summarize(text))
    assert estimate(short) < estimate(text) / 2
    assert [part for part in kept if part not in short] == []


@pytest.mark.parametrize(
    ("listed", "kept"),
    [
        ("Do not:\n- delete the backups\n- run it_all", "Do not: - delete backups - run it_all"),
        ("## Never\n\n1. push to trunk\n2. use --force", "Never: - push trunk - --force"),
        ("- Avoid:\n  - port 22\n- Open port 443", "Avoid: - port 22 port 443"),
    ],
)
def test_a_list_stays_under_the_line_that_denies_it(listed, kept):
    short = keywords(summarize(f"{BEFORE}\n{listed}\n\n{AFTER}"))
    assert in_order(kept, short.replace(".\n", "\n"))
    assert short.count("\n- ") == kept.count(" - ")


def test_a_short_text_keeps_every_word_that_matters():
    text = "The team is moving from MySQL to Postgres and prefers plan A over the others."
    assert summarize(text) == text
    assert terse(text) == "team moving from MySQL to Postgres and prefers plan A over others."


def test_a_table_of_facts_loses_none():
    text = "\n".join(f"host{n}.example.org: {8000 + n}" for n in range(30))
    short = keywords(summarize(text))
    assert all(
        in_order(f"host{n}.example.org {8000 + n}", short.replace(":", "")) for n in range(30)
    )


@pytest.mark.parametrize("piece", [" ", "Aa ", "not ", "{ ", "的", "`", "a/", ")"])
def test_a_long_run_of_one_thing_is_no_trap(piece):
    text = "the " + piece * (8000 // len(piece))
    assert 0 < len(keywords(summarize(text))) <= len(text)


PIECES = ["not", "the", "4", "a_b", "不", "は", "```", "\n", ".", ",", "(", ")", "and", "if", "🙂"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=80).map(" ".join))
def test_no_text_grows_or_vanishes(text):
    for shorten in (summarize, keywords, terse):
        short = shorten(text)
        assert estimate(short) <= estimate(text)
        assert short.strip() or not text.strip()
