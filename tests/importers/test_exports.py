import io

import pytest

from memsvc import InvalidArgument
from memsvc.api.records import FORMAT
from memsvc.importers.exports import write_export
from memsvc.importers.files import Options, read_file


@pytest.fixture
def lines(fake):
    fake.store(["Zoë\u2028and \x1b\x9b\0", "仓库"], metadata={"b": "1", "a": "2"})
    fake.create_session("chat")
    file = io.BytesIO()
    write_export(fake.export(), file)
    return file.getvalue().decode().splitlines()


def read(lines, **options):
    return read_file("\n".join(lines).encode(), "backup.txt", Options(**options)).items


def test_an_export_is_known_by_content_and_read_back_whole(fake, lines):
    items = list(fake.export())
    assert len(lines) == len(items) + 2
    assert read(lines) == items
    assert read(lines + lines) == items + items
    assert read_file("\r\n".join(lines).encode("utf-16"), "b.csv", Options()).items == items


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: lines[:-1] + lines, "cut short"),
        (lambda lines: [*lines[:2], lines[2][:20]], "line 3: .*cut short"),
        (lambda lines: lines[:1] + lines[2:], "lost or added"),
        (lambda lines: ["[", ",".join(lines), "]"], "line 1: .*edited"),
        (lambda lines: ['{"memsvc_export":null}', *lines[1:]], "line 1: an export starts"),
        (lambda lines: lines[1:], "line 1: an export starts"),
        (
            lambda lines: [f'{{"memsvc_export":{FORMAT + 1}}}', *lines[1:]],
            f"format {FORMAT + 1}.*upgrade",
        ),
        (lambda lines: [lines[0], '{"memory":{"uses":"many"}}', *lines[2:]], "line 2: .*uses"),
        (lambda lines: [lines[0], '{"memory":{"id":"7"}}', *lines[2:]], "line 2: .*id"),
        (lambda lines: [lines[0], "{}", *lines[2:]], "line 2: "),
    ],
)
def test_damage_is_noticed(lines, damage, message):
    with pytest.raises(InvalidArgument, match=message):
        read(damage(lines))


def test_options_that_would_be_ignored_are_refused(lines):
    with pytest.raises(InvalidArgument, match="--pin"):
        read(lines, pinned=True)


def test_ledgers_and_policies_are_read_back_and_known_without_a_header(make_fake):
    client = make_fake(evict_after_days=0)
    client.remember({"role": "user", "content": "I keep bees"})
    client.set_policy(history_days=9, namespace="unused")
    write_export(items := list(client.export(all_namespaces=True)), file := io.BytesIO())
    lines = file.getvalue().decode().splitlines()
    assert read(lines) == items
    for first in (1, 2):  # the store's state, and a ledger
        with pytest.raises(InvalidArgument, match="an export starts"):
            read(lines[first:])
