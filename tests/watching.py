"""Reading a watch in tests, without waiting for silence."""

from contextlib import closing
from itertools import takewhile

from memsvc import ChangeType
from memsvc.client.memory_requests import watch as watch_plan


def told(events):
    return [(ChangeType.Name(e.type).removeprefix("CHANGE_TYPE_").lower(), e.id) for e in events]


def caught_up(client, token, **filters):
    """The events since the token, and the next token. It writes nothing."""
    events = []
    while True:
        request = watch_plan(resume_token=token, **filters).request
        with closing(client.call("Watch", request)) as replies:
            reply = next(replies)
        if reply.resume_token == token:
            return events, token
        events, token = [*events, *reply.events], reply.resume_token


def drained(client, watch):
    """The events so far: those before a marker that this stores, other than earlier markers."""
    revision = client.stats().revision
    marker = client.store("marker", key=f"marker {revision}").results[0].id
    events = takewhile(lambda event: event.id != marker, watch)
    return [event for event in events if event.memory.text != "marker"]
