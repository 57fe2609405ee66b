"""The `memsvc` command. A command's module is imported only when that command is asked for."""

import atexit
import gc
import importlib
import io
import os
import sys
from typing import Any

import click

from memsvc.cli.output import printable
from memsvc.errors import MemsvcError, cause_of

# Each command, in the order of the help, with the module that has a function of its name.
COMMANDS = {
    "store": "writing",
    "recall": "reading",
    "brief": "reading",
    "list": "reading",
    "get": "reading",
    "watch": "watch",
    "update": "writing",
    "split": "writing",
    "forget": "writing",
    "stats": "reading",
    "namespaces": "reading",
    "import": "importing",
    "export": "export",
    "scan": "scan",
    "consolidate": "upkeep",
    "decay": "upkeep",
    "policy": "upkeep",
    "compact": "upkeep",
    "reindex": "upkeep",
    "hook": "hook",
    "status": "resident",
    "stop": "resident",
    "serve": "serve",
    "mcp": "mcp",
    "keys": "keys",
    "setup": "setup",
    "doctor": "setup",
    "demo": "demo",
}

# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
BROKEN_PIPE = 141
# Allocations between collections; start-up makes many objects, and frees few.
YOUNG_OBJECTS = 50_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        names = vars(importlib.import_module(f"memsvc.cli.{COMMANDS[cmd_name]}"))
        command: click.Command = names.get(f"{cmd_name}_") or names[cmd_name]
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and not ctx.resilient_parsing:
            from memsvc.cli.hook import is_payload_waiting

            if is_payload_waiting():  # an assistant has dropped the `args` of a hook
                args = ["hook"]
        is_hook = next(filter(COMMANDS.__contains__, args), None) == "hook"
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if is_hook:  # as in `memsvc --store S hook`
                from memsvc.cli.hook import excuse_usage

                excuse_usage(error)
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except MemsvcError as error:
            message, status = str(error), error.exit_code
        except KeyboardInterrupt:
            message, status = "interrupted", INTERRUPTED
        except BrokenPipeError:
            # Python would complain again when it flushes stdout on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(BROKEN_PIPE)
        except OSError as error:
            message = cause_of(error) if error.strerror else str(error)
            status = MemsvcError.exit_code
        except Exception as error:
            message, status = f"{cause_of(error)}: {error}", MemsvcError.exit_code
        click.echo(f"Error: {printable(message)}", err=True)
        sys.exit(status)


@click.group("memsvc", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="memsvc", prog_name="memsvc")
def cli() -> None:
    """Long-term memory for AI agents. Try `memsvc demo`."""


def main() -> None:
    # Otherwise numpy and FAISS each start threads that spin for a while. Calls already run in
    # parallel.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise gRPC prints a line of its own, which is not JSON, for each failed TLS handshake.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the exit would walk every imported module, several times
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The terminal's encoding may lack some characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    cli(prog_name="memsvc")
