"""The commands that look after a store."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from memsvc.cli import options, output
from memsvc.cli.fields import field_options
from memsvc.client import Client
from memsvc.errors import FailedPrecondition
from memsvc.v1.record_pb2 import DecayPolicy

if TYPE_CHECKING:
    from memsvc.config import Settings
POLICY = tuple(DecayPolicy.DESCRIPTOR.fields_by_name)


@click.command()
@options.json_option
@options.pass_client
def consolidate(client: Client, as_json: bool) -> None:
    """Link the repeats and conflicts among memories that have not been reviewed.

    Those are the memories in the review queue, and any that an earlier release stored. It is safe
    to interrupt.
    """
    with output.progress("Reviewing", "memories") as show:
        for reply in client.consolidate():
            show(reply.reviewed, reply.reviewed + reply.remaining)
    if as_json:
        output.print_json(reply)
    else:
        output.say(
            f"Reviewed {output.count(reply.reviewed, 'memory', 'memories')}: linked "
            f"{output.count(reply.same_links, 'repeat')} and "
            f"{output.count(reply.conflict_links, 'conflict')}."
        )
        if reply.statements:
            output.say(f"Found {output.count(reply.statements, 'statement')} in earlier talk.")


@click.command()
@click.option("--dry-run", is_flag=True, help="Show before and after, and change nothing.")
@options.time_option("--now", "Run as if it were then; needs --dry-run or allow_simulated_time.")
@options.json_option
@options.pass_client
def decay(client: Client, dry_run: bool, now: datetime | None, as_json: bool) -> None:
    """Fade unused memories and purge expired ones."""
    reply = client.decay(dry_run=dry_run, now=now)
    if as_json:
        output.print_json(reply)
        return
    for step in reply.preview:
        output.say(
            f"{step.id}  {output.level_name(step.level) if step.level else 'evicted'}", dim=True
        )
        output.print_fields({"  before": step.before, "  after": step.after})
    output.say(
        f"{'Dry run: ' if dry_run else ''}{reply.summarized:,} summarized, "
        f"{reply.reduced_to_keywords:,} reduced to keywords, {reply.evicted:,} evicted, "
        f"{reply.purged:,} purged; {reply.tokens_before:,} tokens before, "
        f"{reply.tokens_after:,} after."
    )
    if reply.postponed:
        output.say(
            f"{reply.postponed:,} more are due to go, but the last pass was over a week ago by "
            "this clock. If it is right, a pass from tomorrow on removes them."
        )


def _stop_resident(settings: Settings) -> None:
    from memsvc.assistant.paths import Place
    from memsvc.assistant.resident.client import stop

    if stop(Place.of(settings.model_dump())):
        click.echo("Note: the resident process was stopped; it starts again on demand.", err=True)


@click.command()
@options.json_option
@options.storewide_options
def compact(as_json: bool, **flags: Any) -> None:
    """Shrink the store, and erase forgotten text from its files.

    It covers every namespace, and what was forgotten before it began. It also deletes the saved
    indexes, which are built again, and what an abandoned reindex has embedded. It is safe to
    interrupt.

    With --server or MEMSVC_SERVER, the server compacts while it serves, and finishes even if the
    caller leaves. That needs an admin key for '*'. With --store, no other process may have the
    store open, and none can open it meanwhile.

    If it cannot be sure that the bytes are gone, it exits with 4 and names the cause, after waiting
    up to 10 seconds for one that may pass. The store is unharmed, so remove the cause and run it
    again:

    \b
    LMDB            another process has the store open
    SQLite          another program holds an older transaction open
    Redis           a node cannot write its files or refuses a command; another
                    instance does not confirm that it deleted its saved indexes
    Postgres        an older open or prepared transaction, a standby or a
                    replication slot needs the deleted rows; a table stays locked
                    for 2 seconds; the role may not vacuum the tables
    Postgres's WAL  a replication slot, the archiver or wal_keep_size keeps it, or
                    the role may not overwrite it; the tables are compacted by then
    """
    settings = options.existing(options.settings_from(**flags))
    if settings.server:
        with options.open_client(settings) as client:
            reply = client.compact()
        before, after = reply.bytes_before, reply.bytes_after
    else:
        from memsvc.engine.maintenance.compact import compact_offline

        _stop_resident(settings)
        before, after = compact_offline(settings)
    if as_json:
        output.print_json({"bytes_before": before, "bytes_after": after})
    else:
        output.say(f"Compacted the store from {before:,} to {after:,} bytes.")


@click.command()
@click.option("--embedder", metavar="MODEL", help="The new model: a hub name or a folder.")
@options.json_option
@options.store_option
@options.config_option
def reindex(as_json: bool, **flags: Any) -> None:
    """Move the store to another embedding model.

    No other process may have the store open. The new vectors are written beside the old, so an
    interrupted run leaves the store usable with the old model, and the next run continues it. Only
    after an interruption in the short final swap does the store stay closed until you run it again.

    If a faded memory's original words were erased, the new model sees only its shortened text.
    """
    from memsvc.engine.maintenance import reindex as reindexing

    settings = options.existing(options.settings_from(**flags))
    if settings.server:
        raise FailedPrecondition(
            "reindex needs the store to itself; stop the server, "
            "then run `memsvc reindex --store STORE` on its machine"
        )
    _stop_resident(settings)
    with output.progress("Embedding", "memories") as show:
        moved = reindexing.reindex(settings, show)
    if as_json:
        output.print_json({"reindexed": moved, "embedder": settings.embedder})
        return
    output.say(f"Embedded {output.count(moved, 'memory', 'memories')} with {settings.embedder}.")
    if flags["embedder"]:
        output.say("Name this model in the setting `embedder` (MEMSVC_EMBEDDER) from now on.")


@click.command()
@field_options(DecayPolicy, *POLICY)
@click.option(
    "--unset",
    multiple=True,
    type=click.Choice(POLICY),
    help="Remove this value, so that the store's or the default applies. Repeatable.",
)
@click.option(
    "--all-namespaces", is_flag=True, help="Change the store's policy, even if a namespace is set."
)
@options.json_option
@options.client_options
def policy(unset: tuple[str, ...], all_namespaces: bool, as_json: bool, **flags: Any) -> None:
    """Show or change when memories fade.

    If a namespace is set, a change applies only to that namespace, and otherwise to the store.
    """
    changes = {name: value for name in POLICY if (value := flags.pop(name)) is not None}
    if all_namespaces:
        options.refuse_namespace(flags, "--all-namespaces")
    settings = options.settings_here(**flags)
    is_change = bool(changes or unset)
    missing = options.IfMissing.CREATE_AND_SAY if is_change else options.IfMissing.ANSWER_AS_EMPTY
    with options.open_client(options.existing(settings, missing)) as client:
        if is_change:
            for_store = all_namespaces or not settings.namespace
            client.set_policy(**changes, unset=unset, all_namespaces=for_store)
        reply = client.get_policy()
    if as_json:
        output.print_json(reply)
        return
    origins = dict.fromkeys(POLICY, "default")
    origins |= {field.name: "store" for field, _ in reply.store.ListFields()}
    origins |= {field.name: "namespace" for field, _ in reply.override.ListFields()}
    shown = {name: f"{getattr(reply.effective, name):g}" for name in POLICY}
    shown["keep_originals"] = str(reply.effective.keep_originals).lower()
    output.print_fields({name: f"{shown[name]} ({origins[name]})" for name in POLICY})
