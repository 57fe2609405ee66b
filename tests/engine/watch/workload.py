"""Random calls of every kind that writes, and the copy that a watcher keeps meanwhile."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memsvc import ChangeType, FailedPrecondition, InvalidArgument, NotFound
from memsvc.errors import Aborted
from memsvc.v1.memory_pb2 import Memory

FILTERS = [
    {},
    {"tags": "a"},
    {"all_tags": ["a", "b"]},
    {"exclude_tags": "b"},
    {"keys": "k/1"},
    {"key_prefix": "k/"},
    {"source": "ann"},
    {"session_id": "one"},
    {"metadata": {"n": 1}},
    {"metadata_ranges": {"n": {"gte": 2}}},
    {"pinned": False},
    {"pinned": True},
    {"captured": True},
    {"captured": False},
    {"kinds": "fix"},
    {"after": "2021-01-01"},
    {"before": "2021-01-01"},
]
TEXTS = [
    *(f"The depot is in {town}." for town in ("Tartu", "Narva")),
    *(f"The kiln fires at {heat} degrees." for heat in (900, 1180)),
    *("I am allergic to peanuts.", "I am allergic to peanuts and to shellfish."),
    *("Always use pnpm in this repo.", "No, that is wrong.", "Backups run every night."),
    "The allotment did well this year, and the neighbours were pleased. We talked for a long time "
    "about what to plant next spring. The shed is on plot 7. Afterwards there was tea outside.",
]


def apply(copy, event):
    """As the manual says."""
    if event.type == ChangeType.CHANGE_TYPE_CLEARED:
        copy.clear()
    elif event.HasField("memory") and not event.memory.replaced_by:
        copy[event.id] = event.memory
    else:
        copy.pop(event.id, None)


def comparable(memories):
    """Without the times that a use or a policy moves."""
    found = {}
    for each in memories:
        found[each.id] = memory = Memory.FromString(each.SerializeToString())
        for name in ("last_referenced", "fades_at", "evicts_at"):
            memory.ClearField(name)
    return found


class Workload:
    def __init__(self, client, rng):
        self.client, self.rng = client, rng
        self.exported, self.undo_token, self.said = [], b"", []

    def step(self):
        """Makes one call, and returns its name."""
        self.live = list(self.client.list())
        names = ["store"] * 4 + ["remember"] * 2
        if self.live:
            names += ["update"] * 4 + ["forget", "split", "undo", "rewind", "upkeep", "transfer"]
        with suppress(InvalidArgument, NotFound, FailedPrecondition, Aborted):
            getattr(self, name := self.rng.choice(names))()
        return name

    def any_id(self):
        return self.rng.choice(self.live).id

    def some(self, chance, **choices):
        rng = self.rng
        return {name: rng.choice(each) for name, each in choices.items() if rng.random() < chance}

    def labels(self, chance):
        return self.some(
            chance,
            tags=[["a"], ["b"], ["a", "b"]],
            source=["ann", "bo"],
            occurred_at=["2020-01-01", "2022-01-01"],
            pinned=[True, False],
            kind=["fix", "none"],
        ) | self.some(chance / 2, key=["k/1", "k/2", "other"], metadata=[{"n": 1}, {"n": 2}])

    def store(self):
        more = self.some(0.5, session_id=["one", "two"])
        more |= self.some(0.1, expires_at=[datetime.now(UTC) + timedelta(days=9)])
        if self.live:
            more |= self.some(0.1, supersedes=[self.any_id()])
        self.client.store(self.rng.choice(TEXTS), **self.labels(0.35), **more)

    def remember(self):
        roles = ("user", "assistant")
        self.said = [{"role": role, "content": self.rng.choice(TEXTS)} for role in roles]
        self.client.remember(self.said, session_id="one")

    def rewind(self):
        self.client.rewind(self.said, session_id="one")

    def update(self):
        other = [self.any_id()]
        more = self.some(0.1, supersedes=other, both_true=other, confirms_merge=[True])
        more |= self.some(0.3, text=TEXTS) | self.labels(0.25)
        self.undo_token = self.client.update(self.any_id(), undoable=True, **more).undo_token

    def split(self):
        memory = self.client.get(self.any_id())
        if linked := [*memory.same_as, *memory.conflicts_with]:
            which = {"linked_id": linked[0]}
        else:
            which = {"text": memory.sightings[-1].text}
        self.undo_token = self.client.split(memory.id, undoable=True, **which).memory.undo_token

    def undo(self):
        self.client.undo(self.undo_token)

    def forget(self):
        forms = [{"ids": self.any_id()}, {"query": self.rng.choice(TEXTS)}, {"all": True}]
        forms += [{"source": "bo"}, {"session_id": "two"}, {"tags": "b"}, {"keys": "k/1"}]
        self.client.forget(**self.rng.choice(forms))

    def upkeep(self):
        list(self.client.consolidate())
        self.client.decay()

    def transfer(self):
        earlier, self.exported = self.exported, list(self.client.export())
        self.client.import_(earlier)
