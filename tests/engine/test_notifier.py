"""Who is woken, and when."""

from contextlib import ExitStack

from memsvc.api.context import CallContext
from memsvc.engine import notifier
from memsvc.engine.notifier import Alarm, Notifier
from memsvc.storage.base import EMPTY, Head
from testkit.waiting import eventually


def test_a_crowd_is_woken_by_the_poll_and_not_by_each_commit():
    heads = {"crowd": EMPTY, "few": EMPTY}
    announcer = Notifier(heads.get)
    crowd, lone = [Alarm(CallContext()) for _ in range(notifier.CROWD + 1)], Alarm(CallContext())
    with ExitStack() as stack:
        for alarm in crowd:
            stack.enter_context(announcer.subscribed("crowd", alarm))
        stack.enter_context(announcer.subscribed("few", lone))
        assert lone.wait(60)  # by its first poll, which follows the crowd's
        for alarm in (*crowd, lone):
            alarm.clear()
        announcer.notify("crowd")
        announcer.notify("few")
        assert (any(each.is_set() for each in crowd), lone.is_set()) == (False, True)
        heads["crowd"] = Head(1, 1)
        eventually(lambda: all(each.is_set() for each in crowd))
