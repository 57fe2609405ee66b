"""`memsvc import`."""

from __future__ import annotations

import dataclasses
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from memsvc.api import validation
from memsvc.api.messages import to_json
from memsvc.cli import options, output
from memsvc.client import Client
from memsvc.errors import InvalidArgument
from memsvc.v1.record_pb2 import Item

if TYPE_CHECKING:
    from memsvc.importers.files import Contents, Options
    from memsvc.importers.rows import Note
    from memsvc.importers.sync import Changes

_QUIET_SECONDS = 1


@click.command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--sync", is_flag=True, help="Also forget what was removed or reworded in PATH.")
@click.option(
    "--origin",
    metavar="NAME",
    help="A fixed name for paths that move. Give it, and all its paths, on every run.",
)
@options.list_option(
    "--exclude", "exclude", "In a folder, skip this path or .gitignore pattern.", metavar="PATTERN"
)
@click.option("--no-ignore", is_flag=True, help="In a folder, also read what .gitignore names.")
@options.list_option("--tag", "tags", "A label to add to every entry.")
@click.option("--pin", "pinned", is_flag=True, help="Never let these entries fade.")
@click.option(
    "--source",
    help="The source of entries that name none. For notes, the default is the file's name.",
)
@click.option("--session-id", "--session", help="The session of entries that name none.")
@click.option(
    "--format",
    type=click.Choice(["json", "csv", "notes"]),
    help="By default, it is detected from the name and the content.",
)
@click.option(
    "--text-column",
    metavar="NAME",
    help="The CSV column or JSON key with the text, or a JSON path such as user.likes or *.text. "
    "A list there gives an entry for each text.",
)
@click.option("--encoding", help="A code page such as cp1252. UTF-8 and UTF-16 are detected.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/09/2025.")
@options.list_option("--me", "me", "Your name in a Slack or WhatsApp chat.")
@click.option("--all-namespaces", is_flag=True, help="Restore an export to its own namespaces.")
@click.option("--dry-run", is_flag=True, help="Check the files, show their entries, write nothing.")
@options.json_option
@options.client_options
def import_(
    paths: tuple[str, ...],
    sync: bool,
    origin: str | None,
    all_namespaces: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Import notes, folders, CSV, JSON, chats or a backup.

    Every file is checked before anything is written, and a second run adds nothing. Without PATH,
    or with -, stdin is read. A row with no text is skipped with a warning, and a PATH that gives no
    entries is an error. Warnings, and counts of what was skipped, go to stderr. A pipe is first
    copied to a temporary file.

    In a folder, files that end in .md, .markdown, .mdc, .mdx, .txt, .text, .rst, .csv, .tsv, .json,
    .jsonl or .ndjson are read, and zips with "whatsapp", "slack" or "conversations" in their names.
    Binary files, Logseq's backups and everything in an ignored folder are skipped. A faulty file
    does not stop the others, but the command then fails. A .gitignore applies if it is in the
    folder, or above it in the same repository. Rules files such as CLAUDE.md are recognized only in
    capitals.

    A CSV file may have blank rows, and a title above its header. CSV columns and JSON keys fill
    these fields, whatever their case. Others become metadata.

    \b
    text           required; or memory, content, note, notes, fact
    source, key    text
    session_id     or session
    tags           or tag, labels: a list, or text separated by , ; or |
    occurred_at    or occurred, timestamp, datetime, date, when, created_at,
                   created
    expires_at     or expires, expiry, expiration_date
    pinned         or pin: true, yes, 1 or x; false, no or 0
    keep_separate  the same values as pinned
    keep_secrets   the same values as pinned
    kind           rule, fact, user, fix or none; any other value makes the
                   whole column metadata
    supersedes     ids of memories in the store
    metadata       a JSON object; or metadata.NAME for one pair

    A date may be 2025-03-09, 2025/3/9, 9 March 2025, Mar 9, 2025, a Chinese or Japanese date,
    09.03.2025 (day first), or Unix seconds or milliseconds. 09/03/2025 needs --date-order, unless
    the file's other dates show the order. A time without an offset is UTC, and a date without a
    time is midnight. An incomplete date, a spreadsheet's day number and an ambiguous zone such as
    CST are refused.

    In a note, a heading with nothing under it is a piece of its own. A paragraph that starts with
    "Why:", "Reason:", "How to apply:" or "A:" stays with the one before it. A list item gets only
    the last sentence of an introduction of over 200 characters. A <private> span is never split,
    and a code block that never ends is read to the end of the file. Of several blocks of front
    matter, the first value of each property counts. A value that is not valid YAML, such as *.py,
    is taken as written, and a date that cannot be read stays text. Logseq's properties also become
    metadata.

    A piece of a note takes the first date that it finds in: its own stamp, that of a bullet or
    heading above it, a line "Date:" in its section, the property `date`, the file's name, the
    property `created`, the title, and the note's line "Date:". A stamp is a date that opens or
    closes a line. A date in the future or after a word such as "due" is not a stamp. Nor is a day
    without a time in an open task, under a heading such as "Deadlines", or later than its journal
    page.

    JSON rows with `role` and `content` are read as a chat. They are read as entries instead if a
    row's role is missing or unknown, if a row has another of the fields above, or if you give
    --tag, --pin, --source or --session-id. The fields timestamp, created_at and session_id count
    only if no row is the assistant's. Rows with tool calls or content in parts stay a chat, unless
    you give --format.

    --tag, --pin, --source and --session-id do not apply to chats, and a dry run only counts their
    messages. With --format, no file is read as a chat. OpenAI messages may be under the key
    `messages`, in an array, or one on each line. A Slack thread belongs to its channel's day. In
    WhatsApp, messages that were copied from another chat count as quotations, and --date-order is
    needed if no date shows the order. From Claude Code, what you answered to a question or said on
    refusing a tool call is kept. From Aider, commands such as /add are skipped.

    From Mem0, the keys id, hash, updated_at, confidence, score and structured_attributes are
    dropped, because they would keep repeats apart. If its export has several pages, import each. A
    backup of several namespaces cannot be restored with --namespace, and on a server needs admin
    rights.

    --sync reads the namespace through Export, and keeps any edit or pin that is made while it runs.
    If a line changes after its memory was edited in the store, the new words are stored beside that
    memory. It cannot retire what a release without --sync imported: remove that first with `memsvc
    forget --source NAME`.
    """
    from memsvc.importers.files import Contents, Options

    reading = Options(
        **{field.name: flags.pop(field.name) for field in dataclasses.fields(Options)}
    )
    if all_namespaces:
        options.refuse_namespace(flags, "--all-namespaces")
    settings = options.settings_here(dry_run=dry_run, **flags)
    if reading.session_id and (sync or origin):
        raise click.UsageError("--sync and --origin set the session; leave out --session-id")
    by_session = _read(paths, reading, origin)
    contents = Contents()
    for part in by_session.values():
        contents.add(part)
    destination = _destination(contents.items, "" if all_namespaces else settings.namespace)
    if sync:
        _check_sync(by_session, contents)
    if contents.chats and reading.labels_entries:
        contents.warnings.append("--tag, --pin, --source and --session-id do not apply to chats")
    chats = _check_chats(contents, reading.me or ())
    _warn(contents)
    if dry_run:
        if sync:
            with options.open_for_dry_run(options.existing(settings)) as client:
                _preview_sync(client, by_session, as_json)
        _preview(contents, [] if sync else contents.notes, chats, as_json)
    else:
        with options.open_client(settings) as client:
            if contents.has_export:
                _restore(client, contents.items, destination, as_json)
            if contents.notes or contents.chats:
                to_sync = by_session if sync else None
                _load(client, contents, to_sync, chats, reading.me or (), as_json)
    if contents.faulty:
        raise InvalidArgument(
            f"all was read but {', '.join(contents.faulty[:3])}"
            f"{f' and {len(contents.faulty) - 3:,} more' if contents.faulty[3:] else ''}; "
            "mend what the warnings name, or leave it out with --exclude"
        )


@dataclasses.dataclass
class _ChatCount:
    conversations: int = 0
    messages: int = 0

    def __str__(self) -> str:
        conversations = output.count(self.conversations, "conversation")
        return f"{output.count(self.messages, 'message')} in {conversations}"


def _destination(items: Sequence[Item], named: str) -> dict[str, Any]:
    """Return where to restore an export: the `named` namespace, or else those that it came from."""
    origins = {item.namespace for item in items if not item.HasField("store")}
    restores_store = not named and any(item.HasField("store") for item in items)
    if len(origins) <= 1 and not restores_store:
        return {"namespace": named or min(origins, default="")}
    if named:
        raise InvalidArgument(
            f"the export holds {len(origins)} namespaces, which would be mixed in {named!r}; "
            "say --all-namespaces instead, to restore each under its own name"
        )
    return {"all_namespaces": True}


def _restore(client: Client, items: Sequence[Item], where: dict[str, Any], as_json: bool) -> None:
    with output.progress("Restoring", "items") as show:
        reply = client.import_(_counted(items, show), **where)
    if as_json:
        output.print_json(reply)
    else:
        imported = output.count(reply.imported, "item")
        output.say(f"Restored {imported}; {reply.skipped:,} already there.")


def _load(
    client: Client,
    contents: Contents,
    to_sync: Mapping[str, Contents] | None,
    chats: _ChatCount,
    me: Sequence[str],
    as_json: bool,
) -> None:
    from memsvc.importers import sync
    from memsvc.importers.chats import Report
    from memsvc.importers.loading import Tally, load, remember

    tally = Tally()
    synced: list[Changes] = []
    with output.progress("Importing", "entries") as show:
        if not to_sync:
            tally = load(client, contents.notes, show)
        for session_id, part in (to_sync or {}).items():
            changes = sync.compare(client, part.notes, session_id, part.may_be_unread)
            tally.add(sync.apply(client, changes, show))
            synced.append(changes)
    with output.progress("Remembering", "conversations") as show:
        conversations = (
            each for chat in contents.chats for each in chat.conversations(Report(), me)
        )
        for done, conversation in enumerate(conversations, 1):
            tally.add(remember(client, conversation))
            show(done, chats.conversations)
    for changes in synced:
        _tell_kept(changes)
    retired = sum(len(changes.retired) for changes in synced)
    if as_json:
        counts = dataclasses.asdict(tally) | ({"retired": retired} if to_sync else {})
        if not chats.conversations:
            del counts["statements"]
        if not tally.rewound:
            del counts["rewound"]
        output.print_json(counts)
        return
    read = []
    if contents.notes:
        read.append(output.count(len(contents.notes), "entry", "entries"))
    if chats.conversations:
        read.append(str(chats))
    output.say(
        f"Read {' and '.join(read)}: {tally.stored:,} stored, {tally.merged:,} merged, "
        f"{tally.skipped:,} skipped{f', {retired:,} retired' if to_sync else ''}; "
        f"the namespace holds {tally.total_memories:,}."
    )
    if tally.statements:
        output.say(f"Found {output.count(tally.statements, 'statement')} in the conversations.")
    if tally.rewound:
        output.say(f"Removed {output.count(tally.rewound, 'message')} that the chats took back.")
    if queued := _left_for_review(client):
        click.echo(
            f"{queued:,} await review: a server does it, or run `memsvc consolidate`.", err=True
        )


def _left_for_review(client: Client) -> int:
    """Return the length of the review queue, printing a notice if that takes long.

    An embedded store answers only after finishing the reviews that it has begun.
    """
    notice = "All is stored. Reviewing it for repeats and conflicts..."
    timer = threading.Timer(_QUIET_SECONDS, click.echo, [notice], {"err": True})
    timer.start()
    try:
        return client.stats().review_queue
    finally:
        timer.cancel()


def _read(paths: Sequence[str], reading: Options, origin: str | None) -> dict[str, Contents]:
    """Read the paths, and return their contents by import session id, the default for their
    notes."""
    from memsvc.importers.files import Contents
    from memsvc.importers.paths import read_path, session_of
    from memsvc.text.secrets.screen import Screen

    if not paths and sys.stdin.isatty():
        raise click.UsageError("give a PATH, or pipe a file in")
    scratch = click.get_current_context().with_resource(ExitStack())
    by_session: dict[str, Contents] = {}
    for name in paths or ["-"]:
        contents, session_id = read_path(name, reading, scratch), session_of(name, origin)
        validation.name("--origin", session_id)
        # In the form in which it is stored.
        session_id = Screen("redact").name("session", session_id)
        contents.notes = [
            dataclasses.replace(note, session_id=note.session_id or session_id)
            for note in contents.notes
        ]
        by_session.setdefault(session_id, Contents()).add(contents)
    return by_session


def _check_sync(by_session: Mapping[str, Contents], contents: Contents) -> None:
    if contents.has_export:
        raise InvalidArgument("an export is restored as it is; leave out --sync")
    if "" in by_session:
        raise InvalidArgument("--sync knows a file by its place; name a pipe with --origin")
    if contents.chats:
        contents.warnings.append("--sync adds to chats, but retires nothing of them")
    if named := sum(1 for note in contents.notes if note.session_id not in by_session):
        contents.warnings.append(
            f"--sync never retires an entry that names a session of its own; there are {named:,}"
        )


def _check_chats(contents: Contents, me: Sequence[str]) -> _ChatCount:
    """Read all chats once and count them, so that any error is found before the first write."""
    from memsvc.importers.chats import Report, check_user

    total, sound, empty = _ChatCount(), [], []
    report = Report(contents.passed_over, contents.warnings)
    with output.progress("Reading", "conversations") as show:
        for chat in contents.chats:
            sizes = []
            try:
                for conversation in chat.conversations(report):
                    sizes.append(len(conversation.messages))
                    show(total.conversations + len(sizes), 0)
            except InvalidArgument as error:
                if chat.name not in contents.chats_in_folders:
                    raise
                contents.warnings.append(f"{error}; it is passed over")
                contents.faulty.append(chat.name)
                continue
            if not sizes:
                empty.append(f"{chat.name} holds no message of a user or an assistant")
            sound.append(chat)
            total.conversations += len(sizes)
            total.messages += sum(sizes)
    if contents.chats and not (total.conversations or contents.notes or contents.has_export):
        why = [*contents.warnings[:3], *empty[:1], f"passed over: {_by_kind(contents.passed_over)}"]
        raise InvalidArgument("; ".join(why))
    contents.chats = sound
    contents.warnings += empty + check_user(report, me)
    return total


def _warn(contents: Contents) -> None:
    from memsvc.text.secrets.masks import masked

    lines = [f"Warning: {warning}" for warning in contents.warnings]
    if contents.passed_over:
        lines.append(f"Passed over: {_by_kind(contents.passed_over)}")
    if contents.kept_as_metadata:
        lines.append(
            f"Kept as metadata: {', '.join(map(masked, sorted(contents.kept_as_metadata)))}"
        )
    for line in lines:
        click.echo(output.printable(line), err=True)


def _tell_kept(changes: Changes) -> None:
    from memsvc.text.secrets.masks import masked

    if changes.unread:
        sources = output.count(len(changes.unread), "source")
        line = f"Kept the memories of {sources} not read now, such as {masked(min(changes.unread))}"
        click.echo(output.printable(f"{line}; --exclude retires them"), err=True)
    for each in sorted(changes.kept):
        click.echo(
            f"Kept {each}: its piece has changed or gone, but it was edited, replaced or pinned in "
            "the store",
            err=True,
        )


def _by_kind(counts: Counter[str]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in counts.most_common()) or "nothing"


def _preview(contents: Contents, notes: Sequence[Note], chats: _ChatCount, as_json: bool) -> None:
    _show(notes, as_json)
    if chats.conversations and as_json:
        output.print_json(dataclasses.asdict(chats) | {"passed_over": contents.passed_over})
    elif chats.conversations:
        output.say(f"{chats}.")
    if contents.has_export and as_json:
        output.print_json({"items": len(contents.items)})
    elif contents.has_export:
        output.say(f"A complete export of {output.count(len(contents.items), 'item')}.")


def _preview_sync(client: Client, by_session: Mapping[str, Contents], as_json: bool) -> None:
    from memsvc.importers.sync import compare
    from memsvc.text.secrets.masks import masked

    counts = {"to_write": 0, "unchanged": 0, "retired": 0}
    for session_id, part in by_session.items():
        changes = compare(client, part.notes, session_id, part.may_be_unread)
        _show(changes.to_write, as_json)
        _tell_kept(changes)
        for old in changes.retired:
            memory_id, source, text = old.record.id, masked(old.sighting.source), masked(old.text)
            if as_json:
                output.print_json({"retire": memory_id, "source": source, "text": text})
            else:
                output.say(f"retire {memory_id}  {source}", dim=True)
                output.say(text, indent=2)
        counts["to_write"] += len(changes.to_write)
        counts["unchanged"] += changes.unchanged
        counts["retired"] += len(changes.retired)
    if as_json:
        output.print_json(counts)
    else:
        summary = "Would write {to_write:,} and retire {retired:,}; {unchanged:,} unchanged."
        output.say(summary.format_map(counts))


def _show(notes: Sequence[Note], as_json: bool) -> None:
    from memsvc.text.secrets.masks import masked
    from memsvc.text.secrets.screen import as_stored

    for note in notes:
        entry = as_stored(note.entry)
        if as_json:
            output.print_json(to_json(entry) | {"session_id": masked(note.session_id)})
        else:
            output.say(masked(note.place), dim=True)
            output.say(entry.text, indent=2)


def _counted(items: Sequence[Item], show: Callable[[int, int], None]) -> Iterator[Item]:
    for done, item in enumerate(items):
        show(done, len(items))
        yield item
