"""What one namespace should hold, in plain Python. Times are in days."""

import math
from copy import deepcopy
from dataclasses import dataclass, field

FULL, SUMMARY, KEYWORDS = 1, 2, 3
UNUSED_DAYS = {FULL: 30, SUMMARY: 90, KEYWORDS: 365}
DAYS_AT_LEVEL = {FULL: 0, SUMMARY: 60, KEYWORDS: 275}
HISTORY_DAYS = 365
EDITS = 16


@dataclass
class Sighting:
    source: str
    session: str
    tags: set[str]
    day: float
    pinned: bool = False


@dataclass
class Wording:
    text: str
    sightings: list[Sighting]


@dataclass
class Memory:
    id: str
    wordings: list[Wording]
    key: str
    metadata: dict[str, str]
    used: float
    expires: float
    pinned: bool = False
    tags: set[str] = field(default_factory=set)
    level: int = FULL
    faded: float = -math.inf
    uses: int = 0
    replaced: bool = False
    edits: list[Wording] = field(default_factory=list)  # newest first

    @property
    def text(self):
        return self.wordings[0].text

    @property
    def sightings(self):
        return [each for wording in self.wordings for each in wording.sightings]

    @property
    def all_sightings(self):
        return [each for wording in self.wordings + self.edits for each in wording.sightings]

    def restore(self):
        self.level, self.faded = FULL, -math.inf

    def use(self, day):
        self.restore()
        self.used, self.uses = day, self.uses + 1

    def keep_only(self, stays):
        """Drop the other sightings, with the words, tags and pin that only they supplied."""
        had, shown = self.all_sightings, self.wordings[0]
        for wording in self.wordings + self.edits:
            wording.sightings = [each for each in wording.sightings if stays(wording, each)]
        self.edits = [edit for edit in self.edits if edit.sightings]
        self.wordings = [wording for wording in self.wordings if wording.sightings]
        if not self.wordings and self.edits:
            self.wordings.append(self.edits.pop(0))
        if not shown.sightings:
            self.restore()
        has = self.all_sightings
        self.tags -= {t for each in had for t in each.tags} - {t for each in has for t in each.tags}
        self.pinned &= any(each.pinned for each in has) or not any(each.pinned for each in had)

    def rewrite(self, text, source):
        if text != self.text:
            days = max(each.day for each in self.sightings)
            own = [each for w in self.wordings if w.text == text for each in w.sightings]
            self.edits = ([w for w in self.wordings if w.text != text] + self.edits)[:EDITS]
            self.wordings = [Wording(text, [Sighting(source, "", set(), days), *own])]
        self.restore()


class Namespace:
    def __init__(self):
        self.held = {}  # by id, oldest first

    def live(self, day):
        return [m for m in self.held.values() if not m.replaced and m.expires > day]

    def absorber(self, text, key, metadata, day):
        """The memory that this write repeats, if any."""
        for memory in self.live(day):
            texts = [wording.text for wording in memory.wordings]
            same = text in texts if key else text.split() in [each.split() for each in texts]
            if same and (memory.key, memory.metadata) == (key, metadata):
                return memory
        return None

    def store(self, memory_id, text, sighting, key, metadata, pinned, expires):
        day = sighting.day
        if memory := self.absorber(text, key, metadata, day):
            memory.use(day)
        else:
            for old in self.live(day):
                if key and old.key == key:
                    old.replaced, old.used = True, day
            memory = self.held[memory_id] = Memory(memory_id, [], key, metadata, day, expires)
        if text not in [wording.text for wording in memory.wordings]:
            memory.wordings.append(Wording(text, []))
        next(w for w in memory.wordings if w.text == text).sightings.append(sighting)
        memory.tags |= sighting.tags
        is_own_pin = memory.pinned and not any(each.pinned for each in memory.all_sightings)
        sighting.pinned = pinned and not is_own_pin
        memory.pinned |= pinned
        memory.used, memory.expires = day, max(memory.expires, expires)

    def forget(self, matches):
        for memory in [each for each in self.held.values() if matches(each)]:
            self.held.pop(memory.id, None)
            if memory.key and not memory.replaced:
                self.held = {i: m for i, m in self.held.items() if m.key != memory.key}

    def forget_sightings(self, goes):
        for memory in self.held.values():
            memory.keep_only(lambda _, sighting: not goes(sighting))
        self.held = {i: memory for i, memory in self.held.items() if memory.wordings}
        for newest in {memory.key: memory for memory in self.held.values() if memory.key}.values():
            newest.replaced = False

    def split(self, memory, text, new_id, day):
        memory.used = day
        memory.restore()
        new = self.held[new_id] = deepcopy(memory)
        new.id = new_id
        taken = next(at for at, wording in enumerate(memory.wordings) if wording.text == text)
        theirs, ours = new.wordings[taken], memory.wordings[taken]
        new.keep_only(lambda wording, _: wording is theirs)
        memory.keep_only(lambda wording, _: wording is not ours)

    def decay(self, day, trusted):
        """How many were summarized, reduced to keywords, evicted and purged."""
        counts = dict.fromkeys((FULL, SUMMARY, KEYWORDS, "purged"), 0)
        for memory in list(self.held.values()):
            spent = min(memory.expires, memory.used + HISTORY_DAYS if memory.replaced else math.inf)
            if spent <= trusted:
                counts["purged"] += 1
                del self.held[memory.id]
            elif spent > day and _is_due(memory, trusted if memory.level == KEYWORDS else day):
                counts[memory.level] += 1
                memory.level, memory.faded = memory.level + 1, day
                if memory.level > KEYWORDS:
                    del self.held[memory.id]
        return tuple(counts.values())


def _is_due(memory, day):
    slowdown = min(max(math.log(memory.uses + 1, 3), 1), 5)
    return (
        not (memory.pinned or memory.key)
        and day >= memory.used + UNUSED_DAYS[memory.level] * slowdown
        and day >= memory.faded + DAYS_AT_LEVEL[memory.level]
    )
