"""Random histories on two engines that share a store, checked against `reference.py`."""

import math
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

from memsvc.api.records import DAY, SECOND
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.errors import NotFound
from tests.engine import reference
from tests.support import Clock, FakeEmbedder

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


class Machine(RuleBasedStateMachine):
    def __init__(self, store):
        super().__init__()
        self.store, self.clock = store, Clock()
        self.is_shared = store != "memory://"
        self.engines = [self.open() for _ in range(1 + self.is_shared)]
        self.models = {name: reference.Namespace() for name in NAMESPACES}
        self.ever = set()
        self.last_pass = self.trusted = self.day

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
        value, matches = {
            "ids": ([some], lambda m: m.id == some),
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

    @rule(engine=engines)
    def reopen(self, engine):
        if self.is_shared:
            self.engines[engine].close()
            self.engines[engine] = self.open()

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


def test_any_history_agrees_with_the_reference(new_store, database):
    run_state_machine_as_test(
        lambda: Machine(new_store()),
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
