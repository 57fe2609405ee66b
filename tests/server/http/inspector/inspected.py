"""The 300 memories that the inspector is tested on, with some of everything that wants a review."""

import random
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from memsvc.api.records import DAY
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from testkit.corpus import tagged_notes
from testkit.datasets import rows
from testkit.fake_secrets import fill
from tests.support import Clock

SIZE = 300
CONFLICTS = [  # the latest first; in each, the earlier and the later
    ("The staging API listens on port 8081.", "The staging API listens on port 9090."),
    ("CI runs on CircleCI.", "CI moved from CircleCI to GitHub Actions."),
    ("The payments team deploys on weekends.", "The payments team never deploys on weekends."),
]
PLAIN = "The backup script runs on Fridays"
RICHER = "The backup script runs on Fridays. It needs the VPN."
TERSE, RICH = "Home address: 14 Alder Row", "The user lives at 14 Alder Row, next to the bakery."
TOKEN = fill("ghp_{a36}", random.Random(0))
LEAK, VAULT = f"The release bot pushes with {TOKEN} from CI.", "The mirror's token is in the vault."
SIGNED = "The auth service signs its JWTs with RS256"
RULE = "Never push to main without a review."
REMARK, PNPM = "The build looks slow today.", "Always use pnpm in this repo, never npm."
FADED = (
    "The old build server stood in the basement, and everybody complained about its noise. We "
    "talked for a long time about replacing it. It ran Debian 7 on host bld-04. Then we had tea."
)
ERASED = (
    "The offsite went well, and the team was pleased with the venue. We argued for hours about the "
    "roadmap. The room was booked under number 4471. Afterwards there was a walk by the lake."
    " Somebody had brought a guitar, and we sat outside until it got too cold to stay any longer."
    " The next morning began late, with coffee on the terrace and a long talk about hiring. Nobody "
    "wanted to decide anything before lunch. In the afternoon we wrote down what each of us would "
    "do, and then we all took the slow train home through the rain."
)
UNUSED = [
    f"Rack {number} of the old data centre held {number + 2} servers." for number in range(11)
]


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def build(embedder, entailment):
    """The items of an export. Each part has a store of its own, so no part is judged by another."""

    @contextmanager
    def part(clock=None, entailment_seconds=600, judged=False):
        given = {"secrets": "warn"} | ({} if judged else {"entailment": "off"})
        settings = Settings(store="memory://", entailment_seconds=entailment_seconds, **given)
        with Engine(settings, embedder=embedder, clock=clock) as engine:
            if judged:
                engine.core.entailment = entailment
            yield (client := Client.over(engine))
            items.extend(client.export())
            sizes.append(client.stats().total_memories)

    items, sizes = [], []
    with part(judged=True) as client:
        for age, (earlier, later) in enumerate(CONFLICTS):
            client.store(earlier, source="code_review", tags="ops", occurred_at=ago(60 + age))
            client.store(later, source="claude-code", tags="ops", occurred_at=ago(2 + age))
        client.store(PLAIN, source="chat", session_id="monday", occurred_at=ago(4), tags="a,b")
        client.store(RICHER, source="runbook", session_id="tuesday", occurred_at=ago(3))
    with part(judged=True, entailment_seconds=0) as client:
        client.store([TERSE, RICH], source="chat")
        list(client.consolidate())
    for days, texts, keeps in [(350, [FADED, *UNUSED], True), (100, [ERASED], False)]:
        with part(clock := Clock(time.time_ns() // 1000 - days * DAY)) as client:
            client.set_policy(keep_originals=keeps)
            client.store(texts, source="wiki", keep_separate=True)
            for pause in (31, 60) if keeps else (31,):
                clock.advance(days=pause)
                client.decay()
                clock.advance(days=1.1)  # what is erased waits a day after a jump of the clock
                client.decay()
    with part() as client:
        _write_project(client)
    with part() as client:
        rng = random.Random(0)
        for text, topic in tagged_notes(SIZE - sum(sizes)):
            tags, source = [topic, f"team-{rng.randrange(9)}"], rng.choice(["chat", "git", "mail"])
            when = ago(rng.randrange(5, 200))
            client.store(text, tags=tags, source=source, occurred_at=when, keep_separate=True)
    assert sum(sizes) == SIZE
    for item in items:
        item.ClearField("policy")
        if item.HasField("memory"):
            item.memory.reviewed = True
    return items


def _write_project(client):
    client.store(SIGNED, source="code_review", tags=["auth", "security"], metadata={"priority": 3})
    client.store("Refresh tokens last 30 days and rotate on every use", source="git", tags="auth")
    client.store("Login attempts are limited to five a minute", metadata={"priority": 1})
    client.store(RULE, source="handbook", pinned=True)
    client.store(LEAK, source="claude-code", occurred_at=ago(1))
    client.store([f"The mirror's token is {TOKEN}", VAULT], key="mirror", occurred_at=ago(2))
    client.store("The depot is in Tartu", key="depot/city", source="ana", occurred_at=ago(30))
    moved = client.store("The depot is in Nrava", key="depot/city", source="bo", occurred_at=ago(9))
    client.update(moved.results[0].id, text="The depot is in Narva", source="cy")
    client.create_session("standup", remember=True)
    client.append_messages("standup", {"role": "user", "content": "I grow leeks on my balcony"})
    client.create_session("incident", "structured_episodic")
    client.record_episode("incident", {"situation": {"error": "timeout"}, "action": "restart it"})


def remember_project(client, name="depot"):
    """The sessions of a coding project in which its rules and facts are stated."""
    exchanges = rows(f"projects/{name}.turns")
    for each in exchanges:
        messages = [{"role": role, "content": each[role]} for role in ("user", "assistant")]
        day = ago(exchanges[-1]["day"] + 1 - each["day"])
        client.remember(messages, session_id=f"{name}-{each['session']}", occurred_at=day)


def remember_talk(client, session_id="chat", occurred_at=None):
    said = {"user": f"{REMARK} {PNPM}", "assistant": "I removed the file and installed again."}
    messages = [{"role": role, "content": content} for role, content in said.items()]
    client.remember(messages, session_id=session_id, occurred_at=occurred_at)


def store_conflicts(client, count, ending=""):
    """Store so many conflicts of one shape. Returns their texts, as the queue lists them."""
    pairs = [[f"Kiln {n} fires at {heat}{ending}" for heat in (1180, 1240)] for n in range(count)]
    entries = [
        {"text": text, "occurred_at": ago(10 + 2 * n - is_later), "keep_separate": True}
        for n, pair in enumerate(pairs)
        for is_later, text in enumerate(pair)
    ]
    client.store(entries, keep_secrets=True)
    assert client.stats().open_conflicts == count
    return pairs
