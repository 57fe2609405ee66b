"""Runs one worker. The arguments are the descriptors of its two pipes to the supervisor."""

import signal
import sys


def main() -> None:
    def stop(*_: object) -> None:
        # Ignore further signals: Ctrl-C and systemd signal every process, and the supervisor does
        # so again.
        for each in signals:
            signal.signal(each, lambda *_: None)
        raise SystemExit

    for each in (signals := (signal.SIGTERM, signal.SIGINT)):
        signal.signal(each, stop)

    from memsvc.server.workers.worker import Worker  # slow, so set the handlers first

    Worker(*map(int, sys.argv[1:])).serve()


if __name__ == "__main__":
    main()
