"""What a hook costs beside a cold `memsvc recall`. Each is a new process, and they take turns."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import memsvc
from bench.harness import percentile, table, timed
from testkit.corpus import notes, questions

COLD = "`memsvc recall`"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000, help="memories in the store")
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = str(Path(scratch, "store"))
        with memsvc.open(store, entailment="off") as memory:
            texts = list(notes(arguments.size))
            for start in range(0, len(texts), 1000):
                memory.store(texts[start : start + 1000], keep_separate=True)
        env = os.environ | {"MEMSVC_STORE": store, "MEMSVC_NAMESPACE": "default"}
        env |= {"MEMSVC_SOCKET_FOLDER": scratch, "XDG_STATE_HOME": scratch}

        def run(*args: str, stdin: str = "") -> str:
            command = [sys.executable, "-m", "memsvc", *args]
            return subprocess.check_output(command, input=stdin, env=env, text=True)

        def hook(event: str, **fields: str) -> str:
            payload = {"hook_event_name": event, "session_id": os.urandom(8).hex(), **fields}
            return run("hook", stdin=json.dumps(payload))

        def settle() -> None:
            while True:
                status = json.loads(run("status", "--json"))
                if problem := status["problem"] or status["last_problem"]:
                    sys.exit(f"a hook failed: {problem}")
                if not status["pending"] and "loading" not in status["models"].values():
                    return
                time.sleep(0.1)

        calls: dict[str, Callable[[str], str]] = {
            COLD: lambda question: run("recall", question),
            "warm `UserPromptSubmit`": lambda question: hook("UserPromptSubmit", prompt=question),
            "warm `SessionStart`": lambda _: hook("SessionStart", source="startup"),
            "warm `Stop`": lambda _: hook("Stop", last_assistant_message=texts.pop()),
        }
        times: dict[str, list[float]] = {name: [] for name in calls}
        printed: dict[str, list[str]] = {name: [] for name in calls}
        try:
            first = 1000 * timed(hook, "SessionStart", source="startup")
            for question in questions(arguments.rounds):
                for name, call in calls.items():
                    settle()  # so that nobody competes with the write of the one before
                    keep = printed[name].append
                    times[name].append(1000 * timed(lambda c=call, q=question, k=keep: k(c(q))))
        finally:
            run("stop")
    cold = percentile(times[COLD], 50)
    rows = [
        [name, p50 := percentile(each, 50), p50 / cold, sum(map(bool, printed[name]))]
        for name, each in times.items()
    ]
    table([f"At {arguments.size:,}", "p50, ms", "÷ recall", "Runs that printed"], rows)
    print(f"The `SessionStart` that started the process took {first:,.0f} ms.")


if __name__ == "__main__":
    main()
