"""`memsvc scan`."""

import sys

import click

from memsvc.cli import options, output
from memsvc.client import Client

FOUND = 1  # the exit status if secrets were found


@click.command()
@click.option("--all-namespaces", is_flag=True, help="Scan every namespace.")
@options.json_option
@options.with_client(options.IfMissing.FAIL)
def scan(client: Client, all_namespaces: bool, as_json: bool) -> None:
    """Find secrets in what is stored: memories, their earlier versions, and sessions.

    It prints where each is and its kind, never the secret, and exits with 1 if it found any.
    """
    from memsvc.engine.screening import texts_in
    from memsvc.text import secrets
    from memsvc.text.secrets.masks import masked

    findings: dict[tuple[str, ...], None] = {}
    for item in client.export(all_namespaces=all_namespaces):
        holder = masked(item.session.session_id) if item.HasField("session") else item.memory.id
        for place, text in texts_in(item):
            for secret in secrets.find(text):
                finding = masked(item.namespace), holder, place, secret.kind
                if finding not in findings:
                    findings[finding] = None
                    _print(finding, as_json)
    if not findings:
        click.echo("No secrets found.", err=True)
        return
    click.echo(
        f"Found {output.count(len(findings), 'secret')}. Revoke each. Then remove it with `memsvc "
        "forget ID` (`--session ID` for a session), and run `memsvc compact`.",
        err=True,
    )
    sys.exit(FOUND)


def _print(finding: tuple[str, ...], as_json: bool) -> None:
    if as_json:
        output.print_json(dict(zip(("namespace", "id", "place", "kind"), finding, strict=True)))
    else:
        output.say("  ".join(finding))
