// One gesture does one thing.
//
// After a press the page moves: a card slides under the pointer, a dialog opens, the focus goes to another
// button. So whatever the same gesture would press next is disabled for a moment, in every view.

import { controlFor } from "./shortcuts.js";

const CONTROLS = "button, a[href], [role=button]";
const PRESSING_KEYS = ["Enter", " "];
const AFTER_PRESS = 1000; // milliseconds, which is longer than a slow double click
const AFTER_CHANGE = 500; // for a control that comes late, and for one that is still being hammered
const NEAR = 16; // pixels that a hand drifts within a double click or tap

const disabled = new Map(); // each control, with the timer that enables it again
let gesture = null; // the last one: its `key` or `point`, and the controls that it has been aimed at
let pressedAt = -Infinity;
export let pressed = null; // the control that was pressed last

function disable(control) {
  const wait = Math.max(pressedAt + AFTER_PRESS - performance.now(), AFTER_CHANGE);
  clearTimeout(disabled.get(control));
  disabled.set(control, setTimeout(enable, wait, control));
  control.setAttribute("aria-disabled", "true");
}

function enable(control) {
  clearTimeout(disabled.get(control));
  disabled.delete(control);
  control.removeAttribute("aria-disabled");
}

// The person has turned to something else, so their next press is meant.
function endGesture() {
  gesture = null;
  [...disabled.keys()].forEach(enable);
}

function isNear({ x, y }, { left, right, top, bottom }) {
  return x > left - NEAR && x < right + NEAR && y > top - NEAR && y < bottom + NEAR;
}

function aimedAt({ key, point }) {
  if (point) return [...document.querySelectorAll(CONTROLS)].filter((control) => isNear(point, control.getBoundingClientRect()));
  return [PRESSING_KEYS.includes(key) ? document.activeElement : controlFor(key)].filter((each) => each?.matches(CONTROLS));
}

function disableArrivals() {
  for (const control of gesture ? aimedAt(gesture) : []) {
    if (!gesture.controls.has(control)) disable(control);
    gesture.controls.add(control);
  }
}

function onChange() {
  disableArrivals();
  requestAnimationFrame(disableArrivals); // moving the focus may scroll the page
}

function onPress(event) {
  const control = event.target.closest(CONTROLS);
  if (!control) return;
  const isDoubleClick = event.detail > 1 && event.pointerType !== "touch"; // as slow as the system allows
  if (disabled.has(control) || isDoubleClick) {
    event.preventDefault();
    event.stopImmediatePropagation();
    return disable(control);
  }
  [pressed, pressedAt] = [control, performance.now()];
  const isByPointer = event.detail > 0;
  if (isByPointer) gesture = { point: { x: event.clientX, y: event.clientY }, controls: new WeakSet() };
  disable(control);
  disableArrivals();
}

function onKey(event) {
  const { key, repeat, target } = event;
  if (repeat && key === "Enter" && !target.matches("textarea")) event.preventDefault();
  if (key !== gesture?.key) {
    endGesture();
    gesture = { key, controls: new WeakSet() };
  }
  if (PRESSING_KEYS.includes(key) && target.matches("[role=button]")) onPress(event); // the browser makes no click of it
}

function onMove({ clientX: x, clientY: y }) {
  if (gesture?.point && Math.hypot(x - gesture.point.x, y - gesture.point.y) > NEAR) gesture = null;
}

addEventListener("click", onPress, { capture: true });
addEventListener("keydown", onKey, { capture: true });
addEventListener("input", endGesture);
addEventListener("pointermove", onMove);
addEventListener("pointerdown", () => gesture?.key && endGesture());
addEventListener("wheel", endGesture, { passive: true });
addEventListener("focusin", () => gesture?.key && disableArrivals());
new MutationObserver(onChange).observe(document.body, { childList: true, subtree: true });
