"""`memsvc mcp`."""

import json
import os
import re
import sys
import sysconfig
from pathlib import Path
from typing import Any, TextIO

import click

from memsvc.cli.options import (
    client_options,
    list_option,
    personal_option,
    settings_from,
    sources_from,
)

STDOUT, STDERR = 1, 2

# A desktop application passes none of the shell's variables on.
CARRIED_VARIABLES = re.compile(r"MEMSVC_.+|HF_(HOME|HUB_CACHE|HUB_OFFLINE)")
PATHS = ("config", "tls_ca", "hf_home", "hf_hub_cache")
MODELS = ("embedder", "entailment")
PASSWORD = re.compile(r"(^[^/]*://[^:/]*:).*(?=@)|([?&]\w*password=)[^&]*", re.IGNORECASE)
PLACEHOLDER = "REPLACE_ME"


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
        _print_config(flags)
        return
    wire = _take_stdout()
    settings = settings_from(**flags)

    from memsvc.server.hooks.project import project_folder, with_project
    from memsvc.server.mcp.backend import Backend, ResidentBackend
    from memsvc.server.mcp.stdio import serve_stdio
    from memsvc.server.telemetry.logs import json_logs

    if settings.project:
        settings = with_project(settings, project_folder())
    backend = (
        ResidentBackend(settings, lambda: sources_from(**flags))
        if settings.resident
        else Backend(settings)
    )
    with json_logs(settings.log_level):
        serve_stdio(settings, backend, wire)
    os._exit(0)  # a plain exit would wait for a read of stdin, or for a model's download


def _take_stdout() -> TextIO:
    """Whatever else writes to stdout reaches stderr from now on, from Python or from C.

    The SDK does this too, but only after its imports and until the session ends.
    """
    wire = os.fdopen(os.dup(STDOUT), "w", encoding="utf-8", newline="\n")
    os.dup2(STDERR, STDOUT)
    sys.stdout = sys.stderr
    return wire


def _print_config(flags: dict[str, Any]) -> None:
    settings = settings_from(**flags)
    if not settings.server and "store" not in settings.model_fields_set:
        flags["store"] = settings.store  # the default depends on the shell's variables
    variables = {
        name: value
        for name, value in sorted(os.environ.items())
        if value and CARRIED_VARIABLES.fullmatch(name) and not flags.get(_setting(name))
    }
    if flags.pop("api_key"):
        variables["MEMSVC_API_KEY"] = PLACEHOLDER

    command, *args = [*_program(), "mcp"]
    for name, value in flags.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            args.append(flag)
        elif value:
            for each in value if isinstance(value, list) else [value]:
                args += [flag, _portable(name, each)]
    entry: dict[str, object] = {"command": command, "args": args}
    if variables:
        entry["env"] = {name: _portable(_setting(name), value) for name, value in variables.items()}
    text = json.dumps({"mcpServers": {"memsvc": entry}}, indent=2)
    click.echo(text)
    if PLACEHOLDER in text:
        click.echo(f"Secrets are left out: write each in place of {PLACEHOLDER}.", err=True)


def _program() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), "memsvc")
    # Without -P, a folder named `mcp` in the client's working directory would shadow the SDK.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "memsvc"]


def _setting(variable: str) -> str:
    return variable.removeprefix("MEMSVC_").lower()


def _portable(setting: str, value: str) -> str:
    """The value as it holds in any working directory, and without a secret."""
    if setting == "api_key":
        return PLACEHOLDER
    if setting == "store" and value.strip().lower().startswith("sqlite://"):
        from memsvc.storage import location

        return f"sqlite:///{location(value)}"
    if setting == "store" and re.search(r"://|:.*@", value):
        return PASSWORD.sub(lambda found: (found[1] or found[2]) + PLACEHOLDER, value)
    if setting in ("store", *PATHS) or (setting in MODELS and Path(value).is_dir()):
        return _absolute(value)
    return value


def _absolute(path: str | Path) -> str:
    return os.path.abspath(os.path.expanduser(path))
