"""Random histories on two engines that share a store.

Those of Store are checked against `reference.py`, and those of Remember by the words that are left.
"""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from memsvc.api.records import DAY, SECOND, words_of
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.errors import NotFound
from tests.engine import reference
from tests.support import Clock, FakeEmbedder, records_in

NAMESPACES = ("lab_7", "lab_70")
SOURCES, SESSIONS, TAGS, KEYS = ("ana", "bo"), ("s1", "s2"), ("red", "blue"), ("depot", "pier")
SETTINGS = {"entailment": "off", "log_entries": 3, "snapshot_from": 2}

engines = st.sampled_from((0, 1))
namespaces = st.sampled_from((NAMESPACES[0],) * 3 + NAMESPACES)
picks = st.integers(0, 5)
spans = st.sampled_from((285.18, 101.85, 40.74, 20.37, 0))  # no sum falls on a limit of the policy
tag_sets = st.sets(st.sampled_from(TAGS))
# Each fact in two wordings, which differ in their spaces.
texts = st.builds(
    "The kiln {} fires{}at dawn".format, st.integers(1, 3), st.sampled_from([" ", "  "])
)
writes = st.fixed_dictionaries(
    {
        "text": texts,
        "source": st.sampled_from(SOURCES),
        "session_id": st.sampled_from(SESSIONS),
        "tags": tag_sets,
        "key": st.sampled_from(("", "", "", *KEYS)),
        "metadata": st.sampled_from(({}, {}, {"room": "2"})),
        "pinned": st.sampled_from((False, False, False, True)),
        "life": st.sampled_from((math.inf, math.inf, 25, 100)),
    }
)


def moment(day):
    return datetime.fromtimestamp(day * DAY / SECOND, UTC)


class TwoEngines(RuleBasedStateMachine):
    def __init__(self, store):
        super().__init__()
        self.store, self.clock = store, Clock()
        self.is_shared = store != "memory://"
        self.engines = [self.open() for _ in range(1 + self.is_shared)]

    def open(self):
        engine = Engine(
            Settings(store=self.store, **SETTINGS), embedder=FakeEmbedder(), clock=self.clock
        )
        engine.core.usage.add = lambda *_: None  # looking at the store is no use of it
        return engine

    def teardown(self):
        for engine in self.engines:
            engine.close()

    def client(self, engine):
        return Client.over(self.engines[engine % len(self.engines)])

    @rule(engine=engines)
    def reopen(self, engine):
        if self.is_shared:
            self.engines[engine].close()
            self.engines[engine] = self.open()


class Machine(TwoEngines):
    def __init__(self, store):
        super().__init__(store)
        self.models = {name: reference.Namespace() for name in NAMESPACES}
        self.ever = set()
        self.last_pass = self.trusted = self.day

    @property
    def day(self):
        return self.clock.now / DAY

    def pick(self, namespace, pick, fits=lambda _: True):
        live = [memory for memory in self.models[namespace].live(self.day) if fits(memory)]
        return live[pick % len(live)] if live else None

    @initialize(first=st.lists(writes, min_size=3, max_size=8))
    def fill(self, first):
        for write in first:
            self.write(0, NAMESPACES[0], write)
        for write in first[:2]:  # in other words, so that there is something to split
            text = " ".join(write["text"].split()).replace(" dawn", "  dawn")
            self.write(1, NAMESPACES[0], write | {"text": text, "source": SOURCES[1]})

    @rule(engine=engines, namespace=namespaces, write=writes)
    def write(self, engine, namespace, write):
        model, write = self.models[namespace], dict(write)
        life = write.pop("life")
        expires = math.inf if write["key"] else self.day + life
        text, key, metadata = write["text"], write["key"], write["metadata"]
        known = model.absorber(text, key, metadata, self.day)
        expires_at = None if expires == math.inf else moment(expires)
        reply = self.client(engine).store(namespace=namespace, expires_at=expires_at, **write)
        memory_id = reply.results[0].id
        assert memory_id == known.id if known else memory_id not in self.ever
        sighting = reference.Sighting(write["source"], write["session_id"], write["tags"], self.day)
        model.store(memory_id, text, sighting, key, metadata, write["pinned"], expires)
        assert reply.total_memories == len(model.live(self.day))
        self.ever.add(memory_id)

    @rule(
        engine=engines,
        namespace=namespaces,
        by=st.sampled_from(["ids", "tags", "keys", "metadata", "older_than", "all"]),
        pick=picks,
    )
    def forget_memories(self, engine, namespace, by, pick):
        model, cutoff = self.models[namespace], self.day - 30
        some = sorted(self.ever)[pick % len(self.ever)]
        going = self.with_copies(engine, namespace, some) if by == "ids" else ()
        value, matches = {
            "ids": ([some], lambda m: m.id in going),
            "tags": ([TAGS[pick % 2]], lambda m: TAGS[pick % 2] in m.tags),
            "keys": ([KEYS[pick % 2]], lambda m: m.key == KEYS[pick % 2]),
            "metadata": ({"room": "2"}, lambda m: bool(m.metadata)),
            "older_than": (moment(cutoff), lambda m: max(s.day for s in m.sightings) < cutoff),
            "all": (True, lambda _: True),
        }[by]
        self.forget(engine, namespace, {by: value}, lambda: model.forget(matches))

    @rule(
        engine=engines,
        namespace=namespaces,
        filters=st.fixed_dictionaries(
            {},
            optional={"source": st.sampled_from(SOURCES), "session_id": st.sampled_from(SESSIONS)},
        ).filter(bool),
    )
    def forget_sightings(self, engine, namespace, filters):
        def goes(sighting):
            return {"source": sighting.source, "session_id": sighting.session}.items() >= (
                filters.items()
            )

        model = self.models[namespace]
        self.forget(engine, namespace, filters, lambda: model.forget_sightings(goes))

    def with_copies(self, engine, namespace, memory_id):
        """It, and the live memories that a dry run would take along, which must say the same."""
        model = self.models[namespace]
        dry = self.client(engine).forget(memory_id, namespace=namespace, dry_run=True)
        copies = [m for m in model.live(self.day) if m.id in (each.id for each in dry.matches)]
        assert len({(tuple(m.text.split()), str(m.metadata), m.key) for m in copies}) <= 1
        return {memory_id, *(memory.id for memory in copies)}

    def forget(self, engine, namespace, filters, in_the_model):
        model = self.models[namespace]
        before = {memory.id for memory in model.live(self.day)}
        reply = self.client(engine).forget(namespace=namespace, **filters)
        in_the_model()
        assert reply.removed == len(before - model.held.keys())
        assert reply.total_memories == len(model.live(self.day))

    @rule(
        engine=engines,
        namespace=namespaces,
        pick=picks,
        change=st.one_of(
            st.fixed_dictionaries({field: values})
            for field, values in (("text", texts), ("tags", tag_sets), ("pinned", st.booleans()))
        ),
    )
    def update(self, engine, namespace, pick, change):
        if memory := self.pick(namespace, pick):
            editor = (
                {"source": SOURCES[pick % 2]}
                if change.get("text", memory.text) != memory.text
                else {}
            )
            self.client(engine).update(memory.id, namespace=namespace, **change, **editor)
            memory.used, memory.pinned = self.day, change.get("pinned", memory.pinned)
            if change.get("pinned"):
                memory.level = reference.FULL
            if "text" in change:
                memory.rewrite(change["text"], editor.get("source"))
            if "tags" in change:
                memory.tags = set(change["tags"])
            for sighting in memory.all_sightings:
                sighting.tags = sighting.tags & memory.tags
                sighting.pinned &= "pinned" not in change

    @rule(engine=engines, namespace=namespaces, pick=picks)
    def split(self, engine, namespace, pick):
        if memory := self.pick(namespace, pick, lambda m: len(m.wordings) > 1):
            text = memory.wordings[pick % 2].text
            new_id = self.client(engine).split(memory.id, text, namespace=namespace).split.id
            self.models[namespace].split(memory, text, new_id, self.day)
            self.ever.add(new_id)

    @rule(engine=engines, namespace=namespaces, pick=picks)
    def revive(self, engine, namespace, pick):
        """A recall of its own words gives a faded memory whole, and restores what it uses."""
        if memory := self.pick(namespace, pick, lambda m: m.level != reference.FULL):
            usage = self.engines[engine % len(self.engines)].core.usage
            with mock.patch.object(usage, "add", partial(type(usage).add, usage)):
                [best] = self.client(engine).recall(memory.text, max_results=1, namespace=namespace)
            usage.flush()
            memory = self.models[namespace].held[best.id]
            assert (best.text, best.level) == (memory.text, reference.FULL)
            memory.use(self.day)

    @rule(days=spans)
    def wait(self, days):
        self.clock.advance(days=days)

    @rule(engine=engines, pauses=st.lists(spans, min_size=1, max_size=3))
    def decay(self, engine, pauses):
        for days in pauses:
            self.clock.advance(days=days)
            if self.day > self.last_pass + 1:  # every pause is a jump, and confirms the one before
                self.trusted, self.last_pass = self.last_pass, self.day
            trusted = self.day if self.last_pass == self.trusted else self.trusted
            for namespace, model in self.models.items():
                reply = self.client(engine).decay(namespace=namespace)
                counts = reply.summarized, reply.reduced_to_keywords, reply.evicted, reply.purged
                assert counts == model.decay(self.day, trusted)

    @rule(engine=engines, namespace=namespaces, meanwhile=st.lists(writes, min_size=1, max_size=3))
    def compact_under_writes(self, engine, namespace, meanwhile):
        if alone := "://" not in self.store:  # LMDB
            self.engines[1 - engine].close()
        with ThreadPoolExecutor(1) as thread:
            compacting = thread.submit(self.client(engine).compact)
            for turn, write in enumerate(meanwhile):
                self.write(engine if alone else turn, namespace, write)
            compacting.result()
        if alone:
            self.reopen(1 - engine)

    @rule(engine=engines)
    def the_other_reads_agree(self, engine):
        client = self.client(engine)
        for namespace, model in self.models.items():
            live = model.live(self.day)
            held = {i for i, memory in model.held.items() if memory.expires > self.day}
            assert {item.memory.id for item in client.export(namespace=namespace)} == held
            assert client.stats(namespace=namespace).total_memories == len(live)
            recalled = {memory.id for memory in client.recall("kiln", namespace=namespace)}
            assert recalled <= {memory.id for memory in live}
            assert bool(recalled) == bool(live)
            for source in SOURCES:
                said = [m.id for m in live if source in (each.source for each in m.sightings)]
                assert [m.id for m in client.list(source=source, namespace=namespace)] == said
            for memory in live:
                shown = client.get(memory.id, namespace=namespace).sightings
                assert sum(each.count for each in shown) == len(memory.sightings)
            for memory_id in self.ever - held:
                with pytest.raises(NotFound):
                    client.get(memory_id, namespace=namespace)

    @invariant()
    def the_first_engine_lists_what_the_model_holds(self):
        """The second looks only now and then, so that the log is trimmed past it."""
        for namespace, model in self.models.items():
            listed = self.client(0).list(namespace=namespace)
            assert list(map(_facts, listed)) == list(map(_facts, model.live(self.day)))


def _facts(memory):
    text = memory.text if memory.level == reference.FULL else ""
    labels = memory.key, set(memory.tags), dict(memory.metadata)
    return memory.id, text, memory.level, memory.pinned, labels


# Each sentence gets a word of its own. A mere question may go with the answer that holds it.
MERE_QUESTION = "Where is {}?"
SENTENCES = (
    MERE_QUESTION,
    "I'm allergic to {}.",
    "Never deploy {} on Fridays.",
    "My diagnosis is {}, who should I see?",
    "The van went to {}.",
    "{}.",
    "Yes, {}.",
)
SPEAKERS = {
    "s1": ("user", "assistant"),
    "s2": ("Ana", "Bo", "assistant"),
    "": ("user", "assistant"),
}
WORD = re.compile(r"zq\d+x")
chats = st.sampled_from(list(SPEAKERS))
turns = st.lists(
    st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=2), min_size=1, max_size=3
)


class Talk(TwoEngines):
    def __init__(self, store):
        super().__init__(store)
        self.messages = {chat: [] for chat in SPEAKERS}
        self.sessions = {chat: set() for chat in SPEAKERS}  # one without an id may have several
        self.said = {}  # each word, with its speaker and chat
        self.needed, self.forgotten = set(), set()
        self.client(0).set_policy(evict_after_days=0)

    def say(self, chat, *sentences):
        """The next speaker's turn. Returns its words."""
        speaker = SPEAKERS[chat][len(self.messages[chat]) % len(SPEAKERS[chat])]
        words = [f"zq{len(self.said) + place}x" for place in range(len(sentences))]
        self.said |= dict.fromkeys(words, (speaker, chat))
        content = " ".join(map(str.format, sentences, words))
        role = {"role": speaker} if speaker.islower() else {"role": "user", "name": speaker}
        self.messages[chat].append(role | {"content": content})
        return words

    def send(self, engine, chat, start=0):
        reply = self.client(engine).remember(self.messages[chat][start:], session_id=chat)
        self.sessions[chat].add(reply.session_id)
        return reply

    @initialize(first=turns)
    def begin(self, first):
        for chat in SPEAKERS:
            self.talk(0, chat, first, only_new=False)

    @rule(engine=engines, chat=chats, turns=turns, only_new=st.booleans())
    def talk(self, engine, chat, turns, only_new):
        start = len(self.messages[chat]) if chat and only_new else 0
        for sentences in turns:
            pairs = zip(self.say(chat, *sentences), sentences, strict=True)
            self.needed |= {word for word, sentence in pairs if sentence != MERE_QUESTION}
        self.send(engine, chat, start)

    @rule(engine=engines, chat=chats)
    def send_again(self, engine, chat):
        if self.messages[chat]:
            self.send(engine, chat)

    @rule(engine=engines)
    def ask_not_to_remember(self, engine):
        if len(self.messages["s1"]) % 2 == 0:
            self.forgotten.update(self.say("s1", "Don't remember this: I work at {}."))
            assert self.send(engine, "s1", -1).asked_to_forget
            self.forgotten.update(self.say("s1", "I will not keep {}."))
            self.talk(engine, "s1", [["The van is parked at {} now."]], only_new=False)

    @rule(engine=engines, pick=st.integers(0, 30))
    def forget_by_id(self, engine, pick):
        if held := list(self.client(engine).list()):
            memory = self.client(engine).get(held[pick % len(held)].id)
            words = WORD.findall(memory.original_text or memory.text)
            own = [word for word in words if self.said[word][0] == memory.source]
            self.forget(engine, own, ids=memory.id)

    @rule(engine=engines, speaker=st.sampled_from(("user", "assistant", "Ana", "Bo")))
    def forget_by_source(self, engine, speaker):
        words = [word for word, (who, _) in self.said.items() if who == speaker]
        self.forget(engine, words, source=speaker)

    @rule(engine=engines, chat=chats)
    def forget_by_session(self, engine, chat):
        """The session's ledger goes too, so what follows is a new conversation."""
        words = [word for word, (_, where) in self.said.items() if where == chat]
        for session_id in sorted(self.sessions[chat]):
            self.forget(engine, words, session_id=session_id)
        self.messages[chat] = []

    def forget(self, engine, words, **filters):
        client = self.client(engine)
        dry, reply = client.forget(**filters, dry_run=True), client.forget(**filters)
        assert (dry.removed, dry.trimmed) == (reply.removed, reply.trimmed)
        assert (
            dry.total_memories - reply.removed <= reply.total_memories == len(list(client.list()))
        )
        self.forgotten.update(words)

    @rule(engine=engines)
    def fade(self, engine):
        for _ in range(2):
            self.clock.advance(days=12)
            self.client(engine).decay()

    @invariant()
    def no_read_gives_a_forgotten_word_and_the_others_are_there(self):
        client, query = self.client(1), " ".join(sorted(self.forgotten)) or "van"
        held = records_in(client)
        stored = [words_of(wording) for record in held for wording in record.wordings]
        reads = [
            held,
            stored,
            [client.get(record.id, timeline=True) for record in held],
            list(client.list()),
            list(client.brief()),
            list(client.recall(query)),
            client.forget(query=query, dry_run=True),
        ]
        assert self.forgotten.isdisjoint(WORD.findall(str(reads)))
        assert self.needed - self.forgotten <= set(WORD.findall(str(stored)))


@pytest.mark.parametrize("machine", [Machine, Talk])
def test_any_history_keeps_what_it_must_and_nothing_forgotten(machine, new_store, database):
    run_state_machine_as_test(
        lambda: machine(new_store()),
        settings=settings(
            max_examples=5 if database else 12,
            stateful_step_count=30,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],  # shrinking a history takes many minutes
            suppress_health_check=list(HealthCheck),
        ),
    )
