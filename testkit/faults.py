"""Kills memsvc at random moments of writes, decay, index training and both kinds of compaction.

After each kill the store is opened again and compared with what clients were told: every
acknowledged write is there, nothing forgotten is, and a write in flight is there whole or not at
all. Exits with 1 if not.
"""

import itertools
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import memsvc
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.errors import Unavailable
from memsvc.models.embedder import load_embedder
from memsvc.models.embedding import Embedder
from testkit.corpus import notes
from testkit.server import serve

KINDS = ("writes", "decay", "training", "compaction", "online compaction")
FAULTS = ("lost", "returned", "torn", "unindexed")
LONGEST_WAIT = dict.fromkeys(KINDS, 0.6) | {"training": 0.05, "compaction": 0.3}  # seconds
WRITERS, BATCH, PROBES = 2, 4, 3
SETTINGS = {
    "entailment": "off",
    "allow_simulated_time": True,
    "evict_after_days": 0,  # so that every memory that goes was forgotten
    "decay_interval_seconds": 0,
    "ivf_from": 256,
    "snapshot_from": 100,
}
COMPACT_FOR_A_MINUTE = """
import sys, time
from memsvc.config import Settings
from memsvc.engine.maintenance.compact import compact_offline
print(flush=True)
end = time.monotonic() + 60
while time.monotonic() < end:
    compact_offline(Settings(store=sys.argv[1]))
"""
_MARK = re.compile(r"\bnote_\d+_\d+\b")  # an identifier, so it outlives fading


class Writer:
    """One client's writes, and what it was told of them."""

    def __init__(self, number: int, rng: random.Random, size: int) -> None:
        self._rng, self._size = rng, size
        self._marks = (f"note_{number}_{count}" for count in itertools.count())
        self._bodies = notes(500, number)
        self.held: dict[str, str] = {}  # mark -> text
        self.gone: set[str] = set()
        self.in_flight: dict[str, str] = {}
        self.acknowledged = 0

    def store(self, client: memsvc.Client, count: int) -> None:
        marks = itertools.islice(self._marks, count)
        self.in_flight = {mark: f"{mark}: {self._rng.choice(self._bodies)}" for mark in marks}
        client.store([{"text": text, "tags": [mark]} for mark, text in self.in_flight.items()])
        self.held |= self.in_flight
        self.in_flight = {}

    def work(self, client: memsvc.Client) -> None:
        while True:
            some = self._rng.sample(sorted(self.held), BATCH)
            if self._rng.random() < 0.3:  # brings faded ones back, so decay always has work
                client.store([self.held[mark] for mark in some])
            elif len(self.held) <= self._size:
                self.store(client, BATCH)
            else:
                self.in_flight = {mark: self.held.pop(mark) for mark in some}
                client.forget(tags=some)
                self.gone.update(some)
                self.in_flight = {}
            self.acknowledged += 1

    def settle(self, present: set[str]) -> Counter[str]:
        """Count the faults, and learn what became of the call in flight."""
        landed = self.in_flight.keys() & present
        faults = Counter(
            lost=len(self.held.keys() - present),
            returned=len(self.gone & present),
            torn=int(0 < len(landed) < len(self.in_flight)),
        )
        self.held |= {mark: self.in_flight[mark] for mark in landed}
        self.gone |= self.in_flight.keys() - landed
        self.in_flight = {}
        return faults


class Trial:
    def __init__(self, store: Path, embedder: Embedder, memories: int, seed: int) -> None:
        self._store, self._embedder, self._rng = store, embedder, random.Random(seed)
        share = memories // WRITERS
        self.writers = [Writer(n, random.Random(f"{seed} {n}"), share) for n in range(WRITERS)]
        self._days = itertools.count(100, 100)
        with self._open() as engine:
            for writer in self.writers:
                for start in range(0, share, 500):
                    writer.store(memsvc.Client.over(engine), min(share - start, 500))

    def kill_during(self, kind: str) -> None:
        wait = self._rng.uniform(0, LONGEST_WAIT[kind])
        if kind == "compaction":
            self._kill_compaction(wait)
        else:
            self._kill_server(kind, wait)

    def check(self) -> Counter[str]:
        with self._open() as engine:
            client = memsvc.Client.over(engine)
            exported = _marks(item.memory.wordings[0].text for item in client.export())
            listed = _marks(memory.text for memory in client.list(page_size=1000))
            faults = Counter(unindexed=len(exported ^ listed))
            for writer in self.writers:
                faults.update(writer.settle(exported))
                for mark in self._rng.sample(sorted(writer.held), PROBES):
                    faults["unindexed"] += mark not in _recalled(client, mark)
                for mark in self._rng.sample(sorted(writer.gone), min(PROBES, len(writer.gone))):
                    faults["returned"] += mark in _recalled(client, mark)
            return faults

    def _open(self) -> Engine:
        settings = Settings.model_validate(SETTINGS | {"store": str(self._store)})
        return Engine(settings, embedder=self._embedder)

    def _kill_compaction(self, wait: float) -> None:
        command = [sys.executable, "-c", COMPACT_FOR_A_MINUTE, str(self._store)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            process.stdout.readline()
            time.sleep(wait)
            if process.poll() is not None:
                raise RuntimeError("compaction failed by itself")
            process.kill()

    def _kill_server(self, kind: str, wait: float) -> None:
        if kind == "training":  # with no saved index, the first call builds one and trains it
            shutil.rmtree(self._store / "saved-indexes")
        env = {f"MEMSVC_{name.upper()}": str(value) for name, value in SETTINGS.items()}
        with (
            ThreadPoolExecutor(WRITERS + 1) as pool,
            serve(self._store, "--http", "off", env=env) as server,
            memsvc.connect(server.grpc) as client,
        ):
            client.stats()
            upkeep = {"decay": [self._decay], "online compaction": [_compact]}.get(kind, [])
            jobs = [writer.work for writer in self.writers] + upkeep
            running = [pool.submit(_until_killed, job, client) for job in jobs]
            time.sleep(wait)
            server.process.kill()
            for each in running:
                each.result()

    def _decay(self, client: memsvc.Client) -> None:
        while True:
            client.decay(now=datetime.now(UTC) + timedelta(days=next(self._days)))


def _compact(client: memsvc.Client) -> None:
    while True:
        client.compact()


def _until_killed(job: Callable[[memsvc.Client], None], client: memsvc.Client) -> None:
    with suppress(Unavailable):
        job(client)


def _marks(texts: Iterable[str]) -> set[str]:
    return {mark for text in texts for mark in _MARK.findall(text)}


def _recalled(client: memsvc.Client, mark: str) -> set[str]:
    return _marks(memory.text for memory in client.recall(mark))


def run(kills: int, memories: int, seed: int = 0) -> dict[str, Counter[str]]:
    """For each kind of moment: the kills, the acknowledged calls, and the faults."""
    results: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(load_embedder(Settings().embedder)) as embedder,
    ):
        trial = Trial(Path(folder), embedder, memories, seed)
        for kind in itertools.islice(itertools.cycle(KINDS), kills):
            before = sum(writer.acknowledged for writer in trial.writers)
            trial.kill_during(kind)
            calls = sum(writer.acknowledged for writer in trial.writers) - before
            results[kind].update(trial.check(), kills=1, calls=calls)
    return results
