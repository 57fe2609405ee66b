"""`memsvc doctor`."""

import sys
from typing import Any

import click

from memsvc.cli.options import client_options, settings_from
from memsvc.cli.output import print_json, say
from memsvc.errors import MemsvcError


@click.command()
@client_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
def doctor(as_json: bool, **flags: Any) -> None:
    """Check the settings, the store, the models and each assistant's set-up.

    Exits with 1 if there is a fault. It creates nothing and downloads nothing.
    """
    from memsvc.assistant.setup.diagnosis import diagnose
    from memsvc.assistant.setup.findings import FAULT

    faults = 0
    for finding in diagnose(lambda: settings_from(**flags)):
        faults += finding.level == FAULT
        if as_json:
            print_json(finding._asdict())
        else:
            say(f"{finding.level:6}{finding.subject}: {finding.message}")
    if not as_json:
        say(f"{faults or 'No'} fault{'' if faults == 1 else 's'} found.")
    if faults:
        sys.exit(MemsvcError.exit_code)
