"""Reading a watch in tests, without waiting for silence."""

from itertools import takewhile

from memsvc import ChangeType


def told(events):
    return [(ChangeType.Name(e.type).removeprefix("CHANGE_TYPE_").lower(), e.id) for e in events]


def drained(client, watch):
    """The events so far: those before a marker that this stores, other than earlier markers."""
    revision = client.stats().revision
    marker = client.store("marker", key=f"marker {revision}").results[0].id
    events = takewhile(lambda event: event.id != marker, watch)
    return [event for event in events if event.memory.text != "marker"]
