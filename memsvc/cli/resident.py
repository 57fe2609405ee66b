"""`memsvc status` and `memsvc stop`."""

import os
from functools import partial
from typing import Any

import click

from memsvc.assistant.hooks.project import project_folder, with_project
from memsvc.assistant.paths import Place
from memsvc.assistant.resident import client, problems
from memsvc.cli import options, output
from memsvc.errors import InvalidArgument, MemsvcError, cause_of


@click.command()
@options.json_option
@options.client_options
def status(as_json: bool, **flags: Any) -> None:
    """Show the store's resident process, and what last went wrong in a hook.

    It starts nothing, and exits with 0 whether or not the process is running. With --json it prints
    these fields:

    \b
    running              whether the process runs; if so, also its pid and
                         version
    models               embedder and entailment, each "ready", "loading",
                         "downloading", "not loaded yet", "off", "on the server"
                         or "unavailable: CAUSE"
    pending              the number of messages that wait to be stored
    problem              what is wrong now, or null
    last_problem         the time and cause of the last fault, which may be
                         over, or null
    overridden_settings  the settings in which a caller differed from the
                         process
    namespace            the namespace of this folder
    socket, log          the paths of the process's socket and log
    """
    facts: dict[str, Any] = {"running": False}
    place = None
    try:
        place = Place.of(options.sources_from(**flags).merged)
        facts |= {"pending": len(place.pending()), "socket": str(place.socket)}
        facts["log"] = str(place.log)
        if process := client.status(place):
            facts |= {"running": True, **process}
        settings = with_project(options.settings_from(**flags), project_folder())
        facts["namespace"] = settings.namespace
    except (MemsvcError, OSError) as error:
        facts["problem"] = cause_of(error)
    facts["problem"] = facts.get("problem") or problems.unwritable()
    facts["last_problem"] = last = problems.last(place)
    if as_json:
        output.print_json(facts)
        return
    output.print_fields(
        {
            "running": "yes" if facts["running"] else "no" if place else "cannot tell",
            **{name: facts.get(name) or "" for name in ("pid", "version")},
            **facts.get("models", {}),
            **{name: facts.get(name, "") for name in ("namespace", "pending", "socket", "log")},
            "overridden settings": ", ".join(facts.get("overridden_settings", [])),
            "problem": facts["problem"] or "",
            "last problem": f"{last['time']} {last['cause']}" if last else "",
        }
    )


@click.command()
@options.storewide_options
def stop(**flags: Any) -> None:
    """Stop the store's resident process, once it has stored what it can.

    The next hook or tool call starts it again. A process that does not answer is killed. If the
    settings file is broken, the store is taken from flags and variables alone.
    """
    unreadable = None
    try:
        sources = options.sources_from(**flags)
    except InvalidArgument as error:
        # Retry without the config file. An error in the flags is raised again here.
        sources, unreadable = options.sources_from(**flags | {"config": os.devnull}), error
    place = Place.of(sources.merged)
    forced = partial(output.say, "It did not answer, so it was killed. Unsaved messages are lost.")
    stopped = client.stop(place, forced)
    if unreadable:
        if not stopped:
            raise InvalidArgument(
                f"{unreadable}; no resident process was found without it, "
                "so mend it, or give the --store or --server that it names"
            )
        click.echo(f"Warning: {output.printable(str(unreadable))}; went on without it.", err=True)
    output.say("Stopped." if stopped else "No resident process is running.")
    if pending := len(place.pending()):
        output.say(f"{output.count(pending, 'message')} will be stored at its next start.")
