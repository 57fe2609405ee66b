"""`memsvc setup` and `doctor`, and the entry that `memsvc mcp --print-config` prints."""

from __future__ import annotations

import json
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from memsvc.cli import options
from memsvc.cli.output import print_json, printable, say
from memsvc.errors import InvalidArgument, MemsvcError

if TYPE_CHECKING:
    from memsvc.assistant.setup.launch import Launch
    from memsvc.assistant.setup.plan import SetupPlan


@click.command()
@click.argument(
    "client", type=click.Choice(["claude-code", "claude-desktop", "codex", "cursor", "gemini"])
)
@options.client_options
@options.personal_option
@options.also_options
@click.option("--no-models", is_flag=True, help="Leave the download to the first use.")
@click.option("--dry-run", is_flag=True, help="Say what would change; write and fetch nothing.")
@click.option("--undo", is_flag=True, help="Take memsvc out again. The memories stay.")
def setup(client: str, no_models: bool, dry_run: bool, undo: bool, **flags: Any) -> None:
    """Add memsvc to an assistant's configuration, and fetch the models.

    It writes an MCP entry and hooks, which get the options that you give here. It also prepares the
    secret detector. An earlier memsvc entry gets the present command, and keeps the flags and
    variables that you do not give again; to start afresh, run --undo first.

    Only memsvc's own part of a file changes. Other servers and hooks, comments, formatting, the
    encoding, the file's mode and a symbolic link stay, and so does a script of yours that calls
    memsvc. Each file is replaced atomically, and a second run changes nothing. No file changes if
    one has broken JSON or TOML, or if the entry `memsvc` names a URL or a container. Comments,
    trailing commas and a byte order mark are pointed out where the assistant may refuse them.

    A desktop application does not see your shell's variables, so these are copied if they are set,
    with paths made absolute:

    \b
    settings      MEMSVC_*, XDG_CONFIG_HOME; with an extractor or a summarizer,
                  PYTHONPATH
    proxy         HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, NO_PROXY, GRPC_PROXY,
                  NO_GRPC_PROXY, in upper or lower case
    certificates  SSL_CERT_FILE, SSL_CERT_DIR, REQUESTS_CA_BUNDLE,
                  CURL_CA_BUNDLE, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
    caches        HF_HOME, HF_HUB_CACHE, HUGGINGFACE_HUB_CACHE, XDG_CACHE_HOME,
                  XDG_STATE_HOME, KF_RULE_CACHE_DIR, TIKTOKEN_CACHE_DIR
    model hub     HF_ENDPOINT, HF_HUB_OFFLINE, HF_HUB_DISABLE_XET,
                  HF_HUB_*_TIMEOUT; for a model that may be private, HF_TOKEN
    Postgres      PG*, if the store is there

    No secret is printed or copied. A key, token or password is written as REPLACE_ME: fill it in,
    and later runs keep it. A store's password or an API key can go into config.toml instead. A
    variable with a secret is left out where the assistant passes on your shell's variables, which
    is in Claude Code's entry and in all hooks but Cursor's.
    """
    from memsvc.assistant.setup import fetching, plan
    from memsvc.assistant.setup.clients import clients
    from memsvc.assistant.setup.launch import Launch

    if undo:
        if any(flags.values()):
            raise InvalidArgument("--undo takes no settings; it removes the entry, whatever it has")
        _carry_out(plan.undo(clients()[client]), dry_run)
        return
    asked = Launch.of_shell(flags, options.settings_from(**flags))
    planned = plan.install(clients()[client], asked)
    _carry_out(planned, dry_run)
    if not dry_run and not no_models:
        with (planned.entry or asked).applied(os.environ) as settings:
            fetching.fetch(settings, say)
    if not dry_run:
        say("Done. `memsvc doctor` checks the set-up.")


def print_entry(flags: dict[str, Any]) -> None:
    from memsvc.assistant.setup.launch import Launch

    settings = options.settings_from(**flags)
    launch = Launch.of_shell(flags, settings).with_store(settings).masked()
    click.echo(json.dumps({"mcpServers": {"memsvc": launch.entry()}}, indent=2))
    _ask_for_secrets(launch, "the entry")


def _carry_out(plan: SetupPlan, dry_run: bool) -> None:
    changed = [file for file in plan.files if file.changed]
    if not dry_run:
        for file in changed:
            file.check_writable()
        for file in changed:
            file.save()
    parts = [(plan.servers, plan.entry), (plan.settings, plan.hook)]
    for file in plan.files:
        launches = [launch for holder, launch in parts if holder is file and launch]
        if not file.changed:
            say(f"Nothing to change in {file.path}")
        elif launches:
            say(f"{'Would write' if dry_run else 'Wrote'} to {file.path}:")
            for launch in launches:
                say(plan.described(launch), dim=True, indent=2)
        else:
            say(f"{'Would remove' if dry_run else 'Removed'} memsvc from {file.path}")
        for launch in launches:
            _ask_for_secrets(launch, str(file.path))
    for note in plan.notes:
        click.echo(f"Note: {printable(note)}.", err=True)
    if changed and not dry_run:
        say(f"Restart {plan.client.title} for this to take effect.")


def _ask_for_secrets(launch: Launch, where: str) -> None:
    from memsvc.assistant.setup.variables import PLACEHOLDER

    if names := launch.placeholders():
        click.echo(
            f"Secrets are left out of {printable(where)}: write each in place of {PLACEHOLDER} "
            f"({', '.join(names)}).",
            err=True,
        )


@click.command()
@options.client_options
@options.json_option
def doctor(as_json: bool, **flags: Any) -> None:
    """Check the settings, the store, the models and each assistant's set-up.

    It checks your shell's settings, and then each assistant's under the variables that the
    assistant would pass. Run it in a project to include that project's files. It names each of
    these faults with its remedy, and exits with 1 if it finds one:

    \b
    settings          unknown or invalid; an extractor's or summarizer's module
                      is missing
    models            not fetched
    store or server   cannot be opened, written or reached; made with another
                      embedder
    assistant's file  broken JSON or TOML; a command that is gone; a REPLACE_ME;
                      an entry that is turned off in Codex
    hooks             run twice; turned off in Claude Code, Codex or Gemini CLI;
                      on another store than the entry; memsvc is not on PATH for
                      the plugin
    resident process  does not answer, reports a problem, or cannot keep its
                      socket or files

    It also notes missing hooks, assistants that use different stores, and namespaces that need the
    multilingual embedder. It cannot tell whether Codex trusts the hooks.

    It creates no store, starts no process and downloads nothing. It opens an existing store as any
    command does, lock files included, and leaves its contents alone.
    """
    from memsvc.assistant.setup.diagnosis import diagnose
    from memsvc.assistant.setup.health import FAULT

    faults = 0
    for finding in diagnose(lambda: options.settings_from(**flags)):
        if finding.level == FAULT:
            faults += 1
        if as_json:
            print_json(finding._asdict())
        else:
            say(f"{finding.level:6}{finding.subject}: {finding.message}")
    if not as_json:
        say(f"{faults or 'No'} fault{'' if faults == 1 else 's'} found.")
    if faults:
        sys.exit(MemsvcError.exit_code)
