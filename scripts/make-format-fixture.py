"""Writes the stores that tests/test_format.py opens. Run it once for each new format.

PYTHONPATH=. python scripts/make-format-fixture.py
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.compacting import compact
from memsvc.engine.store_info import FORMAT
from memsvc.importers.exports import write_export
from memsvc.server.keys import Keys, Rights
from tests.support import Clock, FakeEmbedder

ARCHIVE = Path(__file__).parents[1] / "tests" / f"format-{FORMAT}.tar.xz"
PARAGRAPH = (
    "The allotment did well this year, and the neighbours were pleased. We talked for a long time "
    "about what to plant next spring. The shed is on plot 7. Afterwards there was tea outside."
)


def fill(client: Client, clock: Clock) -> None:
    client.store(PARAGRAPH, tags=["faded"])
    clock.advance(days=31)
    client.decay()
    client.store("The deploy script runs on Fridays", source="ana", tags=["merged"])
    client.store("Note: the deploy script runs on Fridays.", source="bo")
    for year, town in enumerate(("Tartu", "Parnu", "Narva"), 2021):
        client.store(f"The depot is in {town}", key="depot", occurred_at=f"{year}-01-01")
    client.store("The ferry to the island is running", tags=["conflict"])
    client.store("The ferry to the island is not running", tags=["conflict"])
    client.store("仓库在三楼", namespace="other", request_id="first", pinned=True)
    client.create_session("chat", "sliding_window")
    client.append_messages("chat", [{"role": "user", "content": "Good morning"}])


def make(folder: Path, name: str, store: str) -> None:
    settings, clock = Settings(store=store, entailment="off"), Clock()
    with Engine(settings, embedder=FakeEmbedder(), clock=clock) as engine:
        client = Client.over(engine)
        fill(client, clock)
        _, secret = Keys(engine.storage).create("agent", Rights.WRITE, ["default"])
        (folder / f"{name}.key").write_text(secret)
        with (folder / f"{name}.jsonl").open("wb") as file:
            write_export(client.export(all_namespaces=True), file)
    compact(settings)


def main() -> None:
    if ARCHIVE.exists():
        sys.exit(f"{ARCHIVE.name} stands for the stores that users have, so it is never made again")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        make(folder, "lmdb", f"{folder}/lmdb")
        make(folder, "sqlite", f"sqlite:///{folder}/sqlite.db")
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for path in sorted(folder.rglob("*")):
                if path.is_file() and "lock" not in path.name:
                    archive.add(path, path.relative_to(folder))


if __name__ == "__main__":
    main()
