"""What one namespace should hold, in plain Python. Times are in days."""

import math
from copy import deepcopy
from dataclasses import dataclass, field

FULL, SUMMARY, KEYWORDS = 1, 2, 3
UNUSED_DAYS = {FULL: 30, SUMMARY: 90, KEYWORDS: 365}
DAYS_AT_LEVEL = {FULL: 0, SUMMARY: 60, KEYWORDS: 275}
HISTORY_DAYS = 365


@dataclass
class Sighting:
    source: str
    session: str
    tags: set[str]
    day: float


@dataclass
class Wording:
    text: str  # empty once it has faded away behind the first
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

    @property
    def text(self):
        return self.wordings[0].text

    @property
    def sightings(self):
        return [each for wording in self.wordings for each in wording.sightings]

    def keep_only(self, stays):
        """Drop the other sightings, with the words and tags that only they supplied."""
        supplied = {tag for each in self.sightings for tag in each.tags}
        for wording in self.wordings:
            wording.sightings = [each for each in wording.sightings if stays(wording, each)]
        self.wordings = sorted((w for w in self.wordings if w.sightings), key=lambda w: not w.text)
        self.tags -= supplied - {tag for each in self.sightings for tag in each.tags}

    @property
    def has_words(self):
        return any(wording.text for wording in self.wordings)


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
            if memory.level != FULL:
                memory.wordings[0].text, memory.level, memory.faded = text, FULL, -math.inf
            memory.uses += 1
        else:
            for old in self.live(day):
                if key and old.key == key:
                    old.replaced, old.used = True, day
            memory = self.held[memory_id] = Memory(memory_id, [], key, metadata, day, expires)
        if text not in [wording.text for wording in memory.wordings]:
            memory.wordings.append(Wording(text, []))
        next(w for w in memory.wordings if w.text == text).sightings.append(sighting)
        memory.tags |= sighting.tags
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
        self.held = {i: memory for i, memory in self.held.items() if memory.has_words}
        for newest in {memory.key: memory for memory in self.held.values() if memory.key}.values():
            newest.replaced = False

    def rewrite(self, memory, text):
        if memory.level != FULL or text != memory.text:
            memory.wordings = [Wording(text, memory.sightings)]
            memory.level, memory.faded = FULL, -math.inf

    def split(self, memory, text, new_id, day):
        memory.used = day
        new = self.held[new_id] = deepcopy(memory)
        new.id = new_id
        new.keep_only(lambda wording, _: wording.text == text)
        memory.keep_only(lambda wording, _: wording.text != text)

    def decay(self, day):
        """How many were summarized, reduced to keywords, evicted and purged."""
        counts = dict.fromkeys((FULL, SUMMARY, KEYWORDS, "purged"), 0)
        for memory in list(self.held.values()):
            if memory.expires <= day or (memory.replaced and memory.used + HISTORY_DAYS <= day):
                counts["purged"] += 1
                del self.held[memory.id]
            elif _is_due(memory, day):
                counts[memory.level] += 1
                memory.level, memory.faded = memory.level + 1, day
                for wording in memory.wordings[1:]:
                    wording.text = ""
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
