"""The commands that change memories."""

import os
from typing import Any

import click

from memsvc.api.filters import FORGET_FILTERS, forgets_waiting
from memsvc.assistant.paths import Place
from memsvc.cli import options, output
from memsvc.cli.fields import field_options
from memsvc.client import Client, memory_requests
from memsvc.v1.memory_pb2 import Entry, ForgetRequest

request_id_option = click.option(
    "--request-id", default="", metavar="ID", help="A repeat with this id changes nothing."
)


@click.command()
@click.argument("text", required=False)
@field_options(Entry, "kind")
@options.list_option("--tag", "tags", "A label.")
@click.option("--source", help="Who or what said it.")
@click.option("--session-id", "--session", default="", help="The conversation it comes from.")
@options.metadata_option("A pair to keep with it.")
@options.time_option("--occurred-at", "When it happened; by default, now.")
@options.time_option("--expires-at", "When it is forgotten.")
@click.option("--pin", "--pinned", "pinned", is_flag=True, help="Never let it fade.")
@click.option("--key", help="Names a fact that changes: a new text replaces the old.")
@options.list_option("--supersedes", "supersedes", "The id of a memory that it replaces.")
@click.option("--keep-separate", is_flag=True, help="Never fold it into another memory.")
@click.option("--keep-secrets", is_flag=True, help="Store its secrets as they are.")
@request_id_option
@options.json_option
@options.with_client(options.IfMissing.CREATE)
def store(client: Client, text: str | None, as_json: bool, **fields: Any) -> None:
    """Write a memory, or fold it into one that says the same.

    Without TEXT, or with -, all of stdin is one memory. To split a file, use `memsvc import`.
    """
    reply = client.store(options.text_or_stdin(text, "TEXT"), **fields)
    if as_json:
        output.print_json(reply)
    else:
        output.print_result(reply.results[0])


@click.command()
@click.argument("id")
@click.argument("new_text", metavar="[TEXT]", required=False)
@click.option("--text", help="The same as the argument TEXT.")
@field_options(Entry, "kind")
@options.list_option("--tag", "tags", "A tag; together they replace the old tags.")
@click.option("--source", help="The new source.")
@options.metadata_option("A pair; together they replace the old metadata.")
@options.time_option("--occurred-at", "The new time at which it happened.")
@options.time_option("--expires-at", "The new expiry.")
@click.option("--pin/--unpin", "pinned", default=None, help="Keep it from fading, or let it fade.")
@click.option("--key", help="The new key.")
@options.list_option("--supersedes", "supersedes", "The id of a memory that it replaces.")
@options.list_option(
    "--both-true", "both_true", "The id of a conflicting memory that is also true."
)
@options.list_option("--reinstates", "reinstates", "The id of a memory that it wrongly replaced.")
@click.option(
    "--keep-secrets/--mask-secrets",
    default=None,
    help="Store and brief its secrets as they are, or mask them again.",
)
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice(["tags", "metadata", "expires_at", "key", "source", "kind"]),
    help="Empty this field. Repeatable.",
)
@click.option("--etag", default="", help="Change it only if it still has this etag.")
@request_id_option
@options.json_option
@options.pass_client
def update(
    client: Client,
    id: str,
    new_text: str | None,
    clear: tuple[str, ...],
    etag: str,
    request_id: str,
    as_json: bool,
    **fields: Any,
) -> None:
    """Change a memory in place.

    What is not given stays as it is. A TEXT of - is read from stdin.
    """
    if new_text is not None:
        if fields["text"] is not None:
            raise click.UsageError("give TEXT or --text, not both")
        fields["text"] = new_text
    if fields["text"] is not None:
        fields["text"] = options.text_or_stdin(fields["text"], "TEXT")
    given = {name for name, value in fields.items() if value is not None}
    if both := given.intersection(clear):
        raise click.UsageError(f"{both.pop()} is both given and cleared")
    if not (mask := sorted(given.union(clear))):
        raise click.UsageError("nothing to change; give TEXT or an option such as --tag")
    memory = client.update(id, update_mask=mask, etag=etag, request_id=request_id, **fields)
    output.print_memory(memory, as_json)
    if memory.secrets:
        from memsvc.text.secrets.screen import warning_of

        click.echo(warning_of(memory), err=True)


@click.command()
@click.argument("id")
@click.argument("text", required=False)
@click.option("--linked-id", default="", metavar="ID", help="In place of TEXT: a memory to unlink.")
@request_id_option
@options.json_option
@options.pass_client
def split(
    client: Client, id: str, text: str | None, linked_id: str, request_id: str, as_json: bool
) -> None:
    """Make a merged wording a memory of its own, or undo a link.

    TEXT is the wording as `memsvc get ID` shows it. Without it, or with -, it is read from stdin.
    """
    wording = "" if linked_id and text is None else options.text_or_stdin(text, "TEXT")
    reply = client.split(id, wording, linked_id=linked_id, request_id=request_id)
    if as_json:
        output.print_json(reply)
    else:
        output.print_memory(reply.memory)
        output.print_memory(reply.split)


@click.command()
@click.argument("listed", metavar="[ID]...", nargs=-1)
@field_options(ForgetRequest, *FORGET_FILTERS, "all", "etag", "dry_run")
@click.option(
    "--query",
    "-q",
    metavar="TEXT",
    help='Remove nothing, but list the memories that fit a description such as "my address".',
)
@click.option(
    "--namespace-prefix",
    metavar="NAME",
    help="In place of --namespace: NAME and every namespace under NAME/.",
)
@request_id_option
@options.json_option
@options.pass_client
def forget(
    client: Client, listed: tuple[str, ...], ids: list[str] | None, as_json: bool, **fields: Any
) -> None:
    """Remove the memories that match every filter.

    With no filter and no --all, nothing is removed. To find the ids, use --query.
    """
    prefix = fields["namespace_prefix"]
    if prefix is None:
        del fields["namespace_prefix"]
    else:
        options.refuse_namespace(click.get_current_context().params, "--namespace-prefix")
    fields["ids"] = [*listed, *(ids or [])] or None
    fields["dry_run"] |= fields["query"] is not None
    reply = client.forget(**fields)
    waiting = _forget_waiting(fields)
    if as_json:
        output.print_json(reply)
        return
    for match in reply.matches:
        output.say(match.id, dim=True)
        output.say(match.text, indent=2)
    parts = [output.count(reply.removed, "memory", "memories")]
    if reply.trimmed:
        parts.append(f"sightings of {reply.trimmed:,} more")
    if reply.removed_from_history:
        parts.append(f"{reply.removed_from_history:,} from history")
    if reply.removed_sessions:
        parts.append(output.count(reply.removed_sessions, "session"))
    if waiting:
        parts.append(output.count(waiting, "waiting message"))
    if reply.note:
        click.echo(f"Note: {reply.note}.", err=True)
    verb = "Would remove" if fields["dry_run"] else "Removed"
    if prefix is None:
        output.say(f"{verb} {', '.join(parts)}; the namespace holds {reply.total_memories:,}.")
        if not (reply.removed or reply.trimmed or reply.total_memories):
            options.name_project(client)
        if fields["query"] and reply.matches:
            click.echo("To remove the right ones: memsvc forget ID...", err=True)
        return
    reached = output.count(reply.namespace_count, "namespace")
    output.say(
        f"{verb} {', '.join(parts)} in {reached}; the prefix holds {reply.total_memories:,}."
    )
    for name in reply.namespaces:
        output.say(name, indent=2)
    if unnamed := reply.namespace_count - len(reply.namespaces):
        output.say(f"and {unnamed:,} more", indent=2)


def _forget_waiting(fields: dict[str, Any]) -> int:
    """Apply a Forget to the messages waiting in the hooks' outbox. Returns how many it matches."""
    settings = options.client_sources().merged
    request = memory_requests.forget(**fields, namespace=settings.get("namespace", "")).request
    if os.name != "posix" or not forgets_waiting(request):
        return 0
    if not (place := Place.of(settings)).pending():
        return 0
    from memsvc.assistant.resident import outbox

    return outbox.forget(place, request)
