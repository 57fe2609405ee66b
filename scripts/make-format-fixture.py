"""Writes the stores that tests/test_format.py opens. Run it once for each new format.

    PYTHONPATH=. python scripts/make-format-fixture.py

It needs Redis, and Postgres with pgvector, on PATH.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import redis

from memsvc.api.keys import Rights
from memsvc.api.records import FORMAT
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.api_keys.stored import Keys
from memsvc.engine.maintenance.compact import compact_offline
from memsvc.importers.exports import write_export
from testkit.databases import Postgres, Redis
from tests.support import Clock, FakeEmbedder

TESTS = Path(__file__).parents[1] / "tests"
PARAGRAPH = (
    "The allotment did well this year, and the neighbours were pleased. We talked for a long time "
    "about what to plant next spring. The shed is on plot 7. Afterwards there was tea outside."
)
REPORT = " ".join(
    f"Bed {number} was dug over and raked before the frost came." for number in range(12)
)
ORIGIN = ["The auth service uses RS256", "The auth service switched from HS256 to RS256"]
CORRECTED = [
    {"role": "assistant", "content": "I added lodash to the bundle for the debounce."},
    {"role": "user", "content": "No, that's wrong, undo it. From now on always use es-toolkit."},
]


def fill(client: Client, clock: Clock) -> None:
    client.store(PARAGRAPH, tags=["faded"])
    client.store(REPORT, namespace="kept")
    clock.advance(days=31)
    client.decay(namespace="kept")
    client.set_policy(evict_after_days=0, namespace="kept")
    client.decay()
    client.store("The deploy script runs on Fridays", source="ana", tags=["merged"])
    client.store("Note: the deploy script runs on Fridays.", source="bo")
    for year, town in enumerate(("Tartu", "Parnu", "Narva"), 2021):
        client.store(f"The depot is in {town}", key="depot", occurred_at=f"{year}-01-01")
    client.store("The ferry to the island is running", tags=["conflict"])
    client.store("The ferry to the island is not running", tags=["conflict"])
    client.store("仓库在三楼", namespace="other", request_id="first", pinned=True)
    edited = client.store("The gate is green", source="ana", namespace="edited").results[0].id
    client.update(edited, text="The gate is blue", source="bo", namespace="edited")
    client.create_session("chat", "sliding_window")
    client.append_messages("chat", [{"role": "user", "content": "Good morning"}])
    client.remember({"role": "user", "content": "I grow leeks"}, namespace="talk")
    client.store(["Any pets?", "Two cats."], namespace="talk")
    client.create_session("items", remember=True, namespace="talk")
    client.append_messages("items", {"type": "reasoning", "summary": []}, namespace="talk")
    client.store(ORIGIN, namespace="probable")
    client.store("Water the beans at dusk", kind="fix", namespace="given")
    client.store("The pond is netted in autumn", synced=True, namespace="synced")
    client.remember({"role": "user", "content": "The gate PIN is 6083."}, namespace="redacted")
    client.remember(CORRECTED, session_id="corrected", namespace="corrected")
    guest = {"role": "participant", "name": "bo", "content": "I keep bees"}
    client.remember(guest, session_id="group", namespace="group")


def make(folder: Path, name: str, store: str) -> None:
    settings, clock = Settings(store=store, entailment="off"), Clock()
    with Engine(settings, embedder=FakeEmbedder(), clock=clock) as engine:
        client = Client.over(engine)
        fill(client, clock)
        _, secret = Keys(engine.storage).create("agent", Rights.WRITE, ["default"])
        (folder / f"{name}.key").write_text(secret)
        with (folder / f"{name}.jsonl").open("wb") as file:
            write_export(client.export(all_namespaces=True), file)
    compact_offline(settings)


def make_files(folder: Path) -> None:
    make(folder, "lmdb", f"{folder}/lmdb")
    make(folder, "sqlite", f"sqlite:///{folder}/sqlite.db")


def make_dumps(folder: Path) -> None:
    with Postgres() as postgres:
        make(folder, "postgres", url := postgres.new_database())
        (folder / "postgres.sql").write_text(dump_postgres(postgres.bin, url), "utf-8")
    with Redis() as server:
        make(folder, "redis", url := server.new_store())
        (folder / "redis.json").write_text(json.dumps(list(dump_redis(url))), "utf-8")


def dump_postgres(programs: Path, url: str) -> str:
    """Plain SQL, without the backslash commands that only psql reads."""
    command = [programs / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("\\"))


def dump_redis(url: str) -> Iterator[list[str]]:
    """The commands that write each key, as Latin-1. A DUMP would tie them to one Redis version."""
    with redis.Redis.from_url(url, protocol=2) as client:
        for key in sorted(client.scan_iter()):
            match client.type(key):
                case b"string":
                    command = [b"SET", key, client.get(key)]
                case b"hash":
                    command = [b"HSET", key, *chain(*client.hgetall(key).items())]
                case b"zset":
                    command = [b"ZADD", key]
                    for member, score in client.zrange(key, 0, -1, withscores=True):
                        command += repr(score).encode(), member
                case kind:
                    sys.exit(f"cannot dump {key!r}, a {kind.decode()}")
            yield [part.decode("latin-1") for part in command]


def main() -> None:
    makers = {f"format-{FORMAT}.tar.xz": make_files, f"format-{FORMAT}-servers.tar.xz": make_dumps}
    for name, make_stores in makers.items():
        if (TESTS / name).exists():
            print(f"{name} stands for the stores that users have, so it is never made again")
            continue
        with tempfile.TemporaryDirectory() as temporary:
            make_stores(folder := Path(temporary))
            with tarfile.open(TESTS / name, "w:xz") as archive:
                for path in sorted(folder.rglob("*")):
                    if path.is_file() and "lock" not in path.name:
                        archive.add(path, path.relative_to(folder))


if __name__ == "__main__":
    main()
