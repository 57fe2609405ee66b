"""`memsvc mcp`."""

import os
import sys
from typing import Any, TextIO

import click

from memsvc.cli import options
from memsvc.cli.setup import print_entry

STDOUT, STDERR = 1, 2


@click.command()
@options.client_options
@options.also_options
@options.switch("--allow-bulk-forget", "Let memory_forget take filters.")
@options.model_options
@options.personal_option
@options.switch("--resident", "Share the models of the resident process.")
@click.option("--print-config", is_flag=True, help="Print a client's entry for these options.")
def mcp(print_config: bool, **flags: Any) -> None:
    """Serve the memory tools over MCP, on stdin and stdout.

    The handshake and the tool list are answered at once. The store and the models load in the
    background, and a tool call waits for what it needs. If the store cannot be opened, each call
    tries again and gives the cause as a tool error. Fading and the review queue run in the
    background, as under `memsvc serve`. Stdout carries only JSON-RPC; logs go to stderr.

    When stdin ends, or on SIGTERM, it gives running calls three seconds, finishes an LMDB commit
    that has begun, records recent recalls and exits. Once stdin has ended, running calls are
    answered "Connection closed", though a write may still happen. So a script should read its
    answers first.

    With --resident or --server, this process loads no model. On Windows it needs --server or the
    store memory://.

    The tools cannot store, update or forget in a namespace of --also-read. Their budgets are in the
    default counter, `estimate`. The entry that --print-config prints carries the same variables as
    one that `memsvc setup` writes.
    """
    if print_config:
        print_entry(flags)
        return
    wire = _take_stdout()
    settings = given = options.settings_from(**flags)

    from memsvc.assistant.hooks.project import project_folder, with_project
    from memsvc.assistant.resident.backend import ResidentBackend
    from memsvc.assistant.resident.following import FollowingBackend
    from memsvc.mcp.backend import Backend
    from memsvc.mcp.stdio import serve_stdio
    from memsvc.server.telemetry.logs import json_logs
    from memsvc.storage.shutdown import exit_between_writes

    if settings.project:
        settings = with_project(settings, project_folder())
    backend = (
        ResidentBackend(settings, lambda: options.sources_from(**flags))
        if settings.resident
        else Backend(settings)
    )
    if given.project and not given.namespace:
        backend = FollowingBackend(backend, given, project_folder())
    with json_logs(settings.log_level):
        serve_stdio(settings, backend, wire)
    exit_between_writes()  # a plain exit would wait for a read of stdin, or for a model's download


def _take_stdout() -> TextIO:
    """Return a private copy of stdout, and redirect all other output, from Python or C, to stderr.

    The SDK does this too, but only after its imports and until the session ends.
    """
    wire = os.fdopen(os.dup(STDOUT), "w", encoding="utf-8", newline="\n")
    os.dup2(STDERR, STDOUT)
    sys.stdout = sys.stderr
    return wire
