"""`memsvc policy`."""

from typing import Any

import click

from memsvc.cli import options, output

SPANS = {
    "summary_after_days": "Unused days until a summary; 0 is never.",
    "keywords_after_days": "Unused days until keywords; 0 is never.",
    "evict_after_days": "Unused days until eviction; 0 is never.",
    "history_days": "Days that a replaced memory stays in history.",
    "decay_interval_seconds": "Between background passes; 0 runs none. For the whole store.",
}
NAMES = (*SPANS, "keep_originals")


@click.command()
@options.together(
    *(
        click.option(f"--{name.replace('_', '-')}", type=float, metavar="N", help=help)
        for name, help in SPANS.items()
    )
)
@click.option(
    "--keep-originals/--erase-originals",
    default=None,
    help="Whether a faded memory keeps its words until it is evicted.",
)
@click.option(
    "--unset", multiple=True, type=click.Choice(NAMES), help="Inherit this again. Repeatable."
)
@click.option("--all-namespaces", is_flag=True, help="The store's, even if a namespace is set.")
@options.json_option
@options.client_options
def policy(unset: tuple[str, ...], all_namespaces: bool, as_json: bool, **flags: Any) -> None:
    """Show or change when memories fade.

    A change is to the store's policy, or to the override of the namespace if one is named.
    """
    changes = {name: value for name in NAMES if (value := flags.pop(name)) is not None}
    if all_namespaces and flags["namespace"]:
        raise click.UsageError("give --namespace or --all-namespaces, not both")
    settings = options.settings_from(**flags)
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
    origins = dict.fromkeys(NAMES, "default")
    origins |= {field.name: "store" for field, _ in reply.store.ListFields()}
    origins |= {field.name: "namespace" for field, _ in reply.override.ListFields()}
    shown = {name: f"{getattr(reply.effective, name):g}" for name in SPANS}
    shown["keep_originals"] = str(reply.effective.keep_originals).lower()
    output.print_fields({name: f"{shown[name]} ({origins[name]})" for name in NAMES})
