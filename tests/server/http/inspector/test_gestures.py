"""One gesture does one thing, however the page moves under it."""

import pytest
from playwright.sync_api import expect

from tests.server.http.inspector.driving import (
    PHONE,
    WIDE,
    Mouse,
    button,
    hold,
    notice,
    settled,
    stop_clock,
    visit,
    watched,
)
from tests.server.http.inspector.inspected import PLAIN, store_conflicts

pytestmark = pytest.mark.browser

MOVE_TO = """(button, [x, y]) => {
  button.style = `position: fixed; z-index: 1; left: ${x - 20}px; top: ${y - 20}px`;
}"""


@pytest.fixture
def page(browser, site):
    """Its time stands still unless the test moves it, so a pause is exact on any machine."""
    with watched(browser, site, viewport=WIDE, has_touch=True) as page:
        stop_clock(page)
        yield page


def centre(control):
    place = control.bounding_box()
    return place["x"] + place["width"] / 2, place["y"] + place["height"] / 2


def is_under(point, control):
    return control.evaluate("(c, [x, y]) => c.contains(document.elementFromPoint(x, y))", point)


def pause(page, milliseconds):
    settled(page)
    page.clock.run_for(milliseconds)


def open_conflicts(page, client):
    settled(page)
    return client.stats().open_conflicts


def gesture_on(page, control, kind):
    """Returns a function that makes the gesture, at the place where the control is now."""
    control.focus()
    point = centre(control)
    return {
        "click": lambda: page.mouse.click(*point),
        "tap": lambda: page.touchscreen.tap(*point),
        "shortcut": lambda: page.keyboard.press("2"),
    }[kind]


@pytest.mark.parametrize("kind", ["click", "tap", "shortcut"])
def test_a_repeated_gesture_settles_one_conflict(page, empty, kind):
    store_conflicts(empty, 4)
    visit(page, empty, "review")
    later_holds = page.get_by_role("button", name="This one holds").nth(1)
    gesture, point = gesture_on(page, later_holds, kind), centre(later_holds)
    gesture()
    expect(page.locator(".item")).to_have_count(3)
    assert is_under(point, later_holds)
    for milliseconds in (250, 700, *[300] * 5):
        pause(page, milliseconds)
        gesture()
        assert open_conflicts(page, empty) == 3
    pause(page, 1000)
    gesture()
    expect(page.locator(".item")).to_have_count(2)


def test_a_held_key_and_a_slow_double_click_settle_one_conflict(page, empty):
    store_conflicts(empty, 4)
    visit(page, empty, "review")
    for _ in range(3):
        page.keyboard.down("b")
        pause(page, 2000)
    assert open_conflicts(page, empty) == 3
    page.mouse.move(*centre(button(page.locator(".item"), "Both are true")))
    for count in (1, 2):  # as a system counts them that allows a long pause
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        pause(page, 2000)
    assert open_conflicts(page, empty) == 2


def test_a_card_that_comes_late_is_not_settled_by_an_impatient_click(page, empty):
    store_conflicts(empty, 3)
    visit(page, empty, "review")
    click = gesture_on(page, button(page, "This one holds"), "click")
    update = hold(page, "update", click)
    page.clock.run_for(3000)
    click()
    update.continue_()
    expect(page.locator(".item")).to_have_count(2)
    pause(page, 300)
    click()
    assert open_conflicts(page, empty) == 2
    expect(page.get_by_role("alert")).to_have_count(0)


def test_enter_does_not_press_the_button_that_takes_the_focus(page, empty):
    visit(page, empty, "memory", id=empty.store(PLAIN).results[0].id)
    button(page, "Forget").focus()
    page.keyboard.press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    for milliseconds in (250, 2000):  # pressed again, and then held
        page.clock.run_for(milliseconds)
        page.keyboard.down("Enter")
    assert page.evaluate("document.querySelector('dialog')?.open")


def test_a_dialog_that_opens_under_the_pointer_is_not_answered(page, empty):
    page.set_viewport_size(PHONE)
    visit(page, empty, "memory", id=empty.store(PLAIN).results[0].id)
    forget, agree = button(page, "Forget"), button(page, "Forget for good")
    forget.evaluate("button => button.click()")
    point = centre(agree)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    pause(page, 2000)
    forget.evaluate(MOVE_TO, point)
    page.mouse.click(*point)
    expect(agree).to_be_visible()
    assert is_under(point, agree)
    page.clock.run_for(250)
    page.mouse.click(*point)
    assert page.evaluate("document.querySelector('dialog')?.open")
    page.clock.run_for(1000)
    page.mouse.click(*point)
    expect(notice(page)).to_contain_text("forgotten")


def test_another_gesture_is_never_held_up(page, empty):
    store_conflicts(empty, 5)
    visit(page, empty, "review")
    first, second = (button(page.locator(".item").nth(n), "Both are true") for n in (0, 1))
    first.focus()
    for left, gesture in {
        4: lambda: page.keyboard.press("Enter"),
        3: lambda: page.mouse.click(*centre(first)),
        2: lambda: page.mouse.click(*centre(second)),
        1: lambda: page.keyboard.press("b"),
        0: lambda: page.keyboard.press("2"),
    }.items():
        gesture()
        expect(page.locator(".item")).to_have_count(left)
        settled(page)


@pytest.mark.parametrize("by_key", [False, True])
def test_a_double_undo_reverts_one_change_and_names_its_memory(page, empty, by_key):
    pairs = store_conflicts(empty, 3)
    page.set_viewport_size(PHONE)  # where every notice has its button at the same place
    visit(page, empty, "review")
    for _, later in pairs[:2]:
        page.keyboard.press("2")
        expect(notice(page)).to_contain_text(later)
        pause(page, 1000)
    point = centre(button(page, "Undo"))
    for _ in range(2):
        if by_key:
            page.keyboard.press("u")
        else:
            page.mouse.click(*point)
        expect(notice(page)).to_contain_text("Undone")
        pause(page, 250)
    assert is_under(point, button(page, "Undo"))
    assert open_conflicts(page, empty) == 2
    expect(notice(page).get_by_role("link").last).to_contain_text(pairs[0][1])


def test_undo_stays_in_its_namespace(browser, site, empty):
    with watched(browser, site) as page:
        mouse, ids, names = Mouse(page), {}, [f"{empty.namespace}/{each}" for each in "ab"]
        for name in names:
            ids[name] = empty.store(f"A note of {name}", namespace=name).results[0].id
        for name in names:
            page.goto(f"/#memory?namespace={name}&id={ids[name]}")
            expect(page.locator(".large")).to_have_text(f"A note of {name}")
            expect(button(page, "Undo")).to_have_count(0)
            mouse.press("Pin")
            expect(notice(page)).to_contain_text(f"A note of {name}")
        mouse.undo()
        expect(button(page, "Undo")).to_have_count(0)
        assert [empty.get(ids[name], namespace=name).pinned for name in names] == [True, False]
        page.go_back()
        mouse.undo()
        assert not empty.get(ids[names[0]], namespace=names[0]).pinned


def test_undo_stays_in_its_namespace_when_the_address_names_none(page, empty):
    empty.store("A note", namespace="default")
    memory_id = empty.store("A note").results[0].id
    page.goto("/")
    expect(page.get_by_label("Namespace")).to_have_value("default")
    page.goto(f"/#memory?namespace={empty.namespace}&id={memory_id}")
    Mouse(page).press("Pin")
    expect(button(page, "Undo")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Namespace")).to_have_value("default")
    expect(button(page, "Undo")).to_have_count(0)
