"""Dry runs of `memsvc import` in a child process, under a cap on memory and on CPU time."""

import json
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import psutil
from click.testing import CliRunner

from memsvc.cli import cli


def dry_run(*arguments, megabytes, cpu_seconds):
    """The result of the command. Out of memory, its status is 1. Out of time, this raises."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "memsvc.cli.importing", "memsvc.importers.paths"])
    with ProcessPoolExecutor(1, context) as child:
        return child.submit(_run, list(map(str, arguments)), megabytes, cpu_seconds).result()


def _run(arguments, megabytes, cpu_seconds):
    most = psutil.Process().memory_info().data + (megabytes << 20)
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    command = ["import", "--dry-run", "--json", *arguments]
    result = CliRunner().invoke(cli, command, catch_exceptions=False)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    return SimpleNamespace(
        status=result.exit_code,
        lines=lines,
        last=lines[-1] if lines else None,
        said=result.stderr,
        cpu_seconds=time.process_time(),
    )
