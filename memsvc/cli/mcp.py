"""`memsvc mcp`."""

import os
import sys
from typing import Any, TextIO

import click

from memsvc.cli.options import (
    client_options,
    list_option,
    personal_option,
    settings_from,
    sources_from,
)
from memsvc.cli.setup import print_entry

STDOUT, STDERR = 1, 2


@click.command()
@client_options
@list_option("--also-read", "also_read", "Another namespace for recall, which stays read-only.")
@list_option("--also-write", "also_write", "Another namespace, which tools may write to as well.")
@click.option(
    "--allow-bulk-forget", is_flag=True, default=None, help="Let memory_forget take filters."
)
@click.option("--embedder", metavar="MODEL", help="The embedding model: a hub name or a folder.")
@click.option("--entailment", metavar="MODEL", help="The entailment model of dedup, or `off`.")
@click.option(
    "--project", is_flag=True, default=None, help="Use the namespaces that `memsvc hook` uses here."
)
@personal_option
@click.option(
    "--resident", is_flag=True, default=None, help="Share the models of the resident process."
)
@click.option("--print-config", is_flag=True, help="Print a client's entry for these options.")
def mcp(print_config: bool, **flags: Any) -> None:
    """Serve the memory tools over MCP, on stdin and stdout."""
    if print_config:
        print_entry(flags)
        return
    wire = _take_stdout()
    settings = settings_from(**flags)

    from memsvc.assistant.hooks.project import project_folder, with_project
    from memsvc.assistant.resident.backend import ResidentBackend
    from memsvc.mcp.backend import Backend
    from memsvc.mcp.stdio import serve_stdio
    from memsvc.server.telemetry.logs import json_logs
    from memsvc.storage.shutdown import exit_between_writes

    if settings.project:
        settings = with_project(settings, project_folder())
    backend = (
        ResidentBackend(settings, lambda: sources_from(**flags))
        if settings.resident
        else Backend(settings)
    )
    with json_logs(settings.log_level):
        serve_stdio(settings, backend, wire)
    exit_between_writes()  # a plain exit would wait for a read of stdin, or for a model's download


def _take_stdout() -> TextIO:
    """Whatever else writes to stdout reaches stderr from now on, from Python or from C.

    The SDK does this too, but only after its imports and until the session ends.
    """
    wire = os.fdopen(os.dup(STDOUT), "w", encoding="utf-8", newline="\n")
    os.dup2(STDERR, STDOUT)
    sys.stdout = sys.stderr
    return wire
