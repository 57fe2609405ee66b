from contextlib import ExitStack

import pytest

from memsvc.importers.chats import Report
from memsvc.importers.files import Options
from memsvc.importers.paths import read_path


@pytest.fixture
def report():
    return Report()


@pytest.fixture
def passed(report):
    return report.passed


@pytest.fixture
def read(folder, report):
    """The conversations of a file with this content, or of a folder with this dict of files."""

    def conversations(content, name="a.json", **options):
        path = folder(content) if isinstance(content, dict) else folder({name: content}) / name
        with ExitStack() as scratch:
            contents = read_path(str(path), Options(**options), scratch)
            assert not contents.notes
            return [each for chat in contents.chats for each in chat.conversations(report)]

    return conversations
