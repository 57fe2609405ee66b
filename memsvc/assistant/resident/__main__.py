"""Runs the resident process. `client.py` starts it, and gives it its socket and settings."""

import json
import signal
import sys

from memsvc.assistant.resident.process import Resident
from memsvc.server import heap
from memsvc.server.telemetry.logs import json_logs
from memsvc.storage.shutdown import exit_between_writes


def main() -> None:
    resident = Resident(json.load(sys.stdin.buffer))

    def leave(*_: object) -> None:
        resident.is_leaving = True

    for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(each, leave)
    heap.freeze()
    with json_logs(resident.starter.settings.log_level):
        resident.serve()
    exit_between_writes()  # a plain exit would wait for a model's download


if __name__ == "__main__":
    main()
