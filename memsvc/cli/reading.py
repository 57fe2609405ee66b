"""The commands that read memories."""

from collections.abc import Mapping
from itertools import groupby, islice
from typing import Any

import click

from memsvc.api import limits
from memsvc.api.filters import READ_FILTERS
from memsvc.api.messages import to_json
from memsvc.cli import options, output
from memsvc.cli.fields import field_options
from memsvc.client import Client
from memsvc.client.streams import Recall
from memsvc.text.framing import SECTION_TITLES
from memsvc.v1.memory_pb2 import BriefRequest, EventKind, ListRequest, Memory, RecallRequest

COMMONEST = 10  # how many sources and tags `stats` shows without --json

BUDGET = ("max_tokens", "max_results", "overhead_per_memory", "tokenizer")
RECALL_FILTERS = (*READ_FILTERS, "exclude_ids", "exclude_session_id", "as_of", "also_read")


@click.command()
@click.argument("query", required=False)
@field_options(RecallRequest, *BUDGET, "recency_weight", "min_relevance", "min_results")
@field_options(RecallRequest, *RECALL_FILTERS, "oldest_first", "explain")
@options.json_option
@options.pass_client
def recall(client: Client, query: str | None, as_json: bool, **fields: Any) -> None:
    """Stream the best memories within a token budget.

    Without QUERY, or with -, it is read from stdin. With --json each memory is a line, and the
    last line is {"stats": {...}}.
    """
    found = client.recall(options.text_or_stdin(query, "QUERY"), **fields)
    _print_stream(found, as_json, ranked=True)
    if not (found.stats.returned or as_json):
        options.name_project(client)


@click.command()
@field_options(BriefRequest, *BUDGET, *RECALL_FILTERS)
@click.option("--markdown", is_flag=True, help="Print Markdown to save, for example as AGENTS.md.")
@options.json_option
@options.pass_client
def brief(client: Client, markdown: bool, as_json: bool, **fields: Any) -> None:
    """Show what an agent should know at the start of a session.

    Pinned and keyed memories, rules, facts about the user, other facts, and where the last session
    left off, within a token budget. --json is as for `recall`.
    """
    if markdown and as_json:
        raise click.UsageError("give --markdown or --json, not both")
    found = client.brief(**fields)
    if markdown:
        _print_markdown(found)
    else:
        _print_stream(found, as_json, ranked=False)
    if not (found.stats.returned or as_json):
        options.name_project(client)


@click.command("list")
@field_options(ListRequest, *READ_FILTERS, "level", "conflicting", "keyed", "newest_first")
@click.option(
    "--limit", type=click.IntRange(1, 1 << 31), metavar="N", help="Stop after N memories."
)
@options.json_option
@options.pass_client
def list_(client: Client, limit: int | None, as_json: bool, **fields: Any) -> None:
    """List memories, oldest first."""
    page_size = min(limit or limits.PAGE_SIZE, limits.PAGE_SIZE)
    memory = None
    for memory in islice(client.list(page_size=page_size, **fields), limit):
        output.print_memory(memory, as_json)
    if memory is None and not as_json:
        click.echo("Nothing found in this namespace; `memsvc namespaces` lists them all.", err=True)
        options.name_project(client)


@click.command()
@click.argument("id", required=False)
@click.option("--key", help="Find it by its key instead.")
@click.option("--timeline", is_flag=True, help="Also show what has happened to it, latest first.")
@options.json_option
@options.pass_client
def get(client: Client, id: str | None, key: str | None, timeline: bool, as_json: bool) -> None:
    """Show a memory with its sightings and earlier versions."""
    memory = client.get(id, key=key, timeline=timeline)
    if as_json:
        output.print_json(memory)
    else:
        _print_whole(memory)
        if timeline:
            _print_timeline(memory)


@click.command()
@options.json_option
@options.pass_client
def stats(client: Client, as_json: bool) -> None:
    """Count what a namespace holds."""
    reply = client.stats()
    if as_json:
        output.print_json(reply)
        return
    levels = {name.removeprefix("LEVEL_").lower(): n for name, n in reply.by_level.items()}
    output.print_fields(
        {
            "memories": f"{reply.total_memories:,}",
            "levels": _commonest(levels),
            "sources": _commonest(reply.by_source),
            "tags": _commonest(reply.by_tag),
            "tokens": f"{reply.total_tokens:,}",
            "bytes": f"{reply.total_bytes:,}",
            "writes folded": f"{reply.writes_folded:,}",
            "open conflicts": f"{reply.open_conflicts:,}",
            "review queue": f"{reply.review_queue:,}",
            "index": reply.index_kind,
            "embedder": reply.embedder,
            "note": reply.embedder_advice,
            "entailment": reply.entailment,
        }
    )
    if not reply.total_memories:
        options.name_project(client)


@click.command()
@click.argument("prefix", default="")
@options.json_option
@options.pass_client
def namespaces(client: Client, prefix: str, as_json: bool) -> None:
    """List the namespaces, or those that start with PREFIX."""
    for name in client.list_namespaces(prefix):
        if as_json:
            output.print_json({"namespace": name})
        else:
            output.say(name)


def _print_stream(found: Recall, as_json: bool, *, ranked: bool) -> None:
    with found:
        for section, memories in groupby(found, lambda memory: memory.section):
            if section in SECTION_TITLES and not as_json:
                click.secho(f"{SECTION_TITLES[section]}:", bold=True)
            for memory in memories:
                output.print_memory(memory, as_json, ranked=ranked)
        if as_json:
            output.print_json({"stats": to_json(found.stats)})
        else:
            output.print_recall_stats(found.stats)


def _print_markdown(found: Recall) -> None:
    from memsvc.cli.markdown import as_markdown

    with found:
        if text := as_markdown(found):
            output.say(text)
        output.print_denied(found.stats)
        if found.stats.note:
            click.echo(f"Note: {found.stats.note}.", err=True)
        elif found.stats.did_not_fit:
            click.echo(f"Note: {found.stats.did_not_fit:,} more did not fit.", err=True)


def _print_whole(memory: Memory) -> None:
    times = ("occurred_at", "recorded_at", "last_referenced", "expires_at", "fades_at")
    is_set = {field.name for field, _ in memory.ListFields()}
    erased = "(erased by fading)" if memory.original_erased else ""
    output.print_fields(
        {
            "id": memory.id,
            "text": memory.text,
            "original": memory.original_text or erased,
            "kind": output.kind_name(memory.kind),
            "key": memory.key,
            "source": memory.source,
            "tags": ", ".join(memory.tags),
            "metadata": ", ".join(f"{k}={v}" for k, v in sorted(memory.metadata.items())),
            "level": output.level_name(memory.level) + (", pinned" if memory.pinned else ""),
            **{t.replace("_", " "): output.when(getattr(memory, t)) for t in times if t in is_set},
            "conflicts with": ", ".join(memory.conflicts_with),
            "probably outdated by": ", ".join(memory.outdated_by),
            "same as": ", ".join(i for i in memory.same_as if i not in memory.probably_same_as),
            "probably same as": ", ".join(memory.probably_same_as),
            "taken from": ", ".join(memory.turn_ids),
            "rejected by": memory.rejected_by,
            "replaced by": memory.replaced_by,
            "etag": memory.etag,
        }
    )
    output.say("\nSightings")
    for sighting in memory.sightings:
        facts = [
            output.when(sighting.occurred_at),
            output.count(sighting.count, "time"),
            sighting.source and f"from {sighting.source}",
            sighting.session_id and f"in {sighting.session_id}",
            "only probably the same" if sighting.probable else "",
        ]
        output.say("  ".join(filter(None, facts)), dim=True, indent=2)
        output.say(sighting.text or "(faded)", indent=4)
    if memory.versions:
        output.say("\nEarlier versions")
    for version in memory.versions:
        span = f"{output.when(version.occurred_at)} to {output.when(version.replaced_at)}"
        output.say(f"{version.id}  {span}", dim=True, indent=2)
        output.say(version.text, indent=4)


def _print_timeline(memory: Memory) -> None:
    output.say("\nTimeline")
    for event in memory.timeline:
        facts = [
            output.when(event.occurred_at),
            EventKind.Name(event.kind).removeprefix("EVENT_KIND_").lower(),
            output.count(event.count, "time") if event.count > 1 else "",
            event.source and f"by {event.source}",
        ]
        output.say("  ".join(filter(None, facts)), dim=True, indent=2)
        output.say(f"{event.text}…" if event.shortened else event.text or "(faded)", indent=4)
    if memory.timeline_omitted:
        omitted = output.count(memory.timeline_omitted, "earlier event")
        output.say(f"{omitted} did not fit; `memsvc export` has them all.", indent=2)


def _commonest(counts: Mapping[str, int]) -> str:
    ranked = sorted((pair for pair in counts.items() if pair[1]), key=lambda p: (-p[1], p[0]))
    shown = [f"{name or '(none)'} {number:,}" for name, number in ranked[:COMMONEST]]
    if len(ranked) > COMMONEST:
        shown.append(f"and {len(ranked) - COMMONEST} more")
    return ", ".join(shown)
