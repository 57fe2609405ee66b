"""The peak memory and the time of `memsvc import --dry-run` on a generated ChatGPT export."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
import zipfile
from itertools import count, cycle, islice
from pathlib import Path

from bench.harness import command_line, table
from testkit.corpus import notes

MB = 1_000_000
TURNS = 20


def conversation(number: int, texts: list[str]) -> dict[str, object]:
    names = [str(uuid.UUID(int=number * TURNS + turn)) for turn in range(TURNS)]
    mapping = {
        name: {
            "id": name,
            "parent": names[turn - 1] if turn else None,
            "children": names[turn + 1 : turn + 2],
            "message": {
                "id": name,
                "author": {"role": ("user", "assistant")[turn % 2], "name": None, "metadata": {}},
                "create_time": 1.7e9 + number * 3600 + turn,
                "content": {"content_type": "text", "parts": [" ".join(texts[: 1 + turn % 2 * 9])]},
                "status": "finished_successfully",
                "recipient": "all",
                "metadata": {},
            },
        }
        for turn, name in enumerate(names)
    }
    return {"conversation_id": f"c-{number}", "current_node": names[-1], "mapping": mapping}


def generate(path: Path, size: int) -> None:
    """On one line, as ChatGPT writes it."""
    texts = cycle(notes(1000))
    with path.open("w") as file:
        for number in count():
            file.write("," if number else "[")
            file.write(json.dumps(conversation(number, list(islice(texts, 10)))))
            if file.tell() >= size:
                break
        file.write("]")


def measure(path: Path) -> list[object]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "memsvc", "import", str(path), "--dry-run", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        counts = json.load(process.stdout)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = time.perf_counter() - started
    return [path.name, path.stat().st_size // MB, counts["messages"], seconds, peak // MB]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        export, packed = Path(folder, "conversations.json"), Path(folder, "export.zip")
        generate(export, arguments.megabytes * MB)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(export, export.name)
        table(["File", "MB", "Messages", "Seconds", "Peak MB"], map(measure, (export, packed)))


if __name__ == "__main__":
    main()
