// What the reader is doing, and a way to replace the view that disturbs none of it.

import { fill } from "./dom.js";
import { here } from "./place.js";

const CONTROL = "a, button, input, summary, label, [role=button]";
const ROW = "[data-row], .item";
const AT_WORK = "dialog[open], [aria-busy=true], main:active, main textarea, main select:focus, [data-row] :checked";

const main = document.querySelector("main");
const edited = new Set(); // the fields that were typed in or ticked
let pointer = null;

// When the reader last did anything, and last pressed something.
export const last = { active: 0, press: 0 };

const on = (types, listener) => types.split(" ").forEach((type) => addEventListener(type, listener, { capture: true, passive: true }));
on("pointermove pointerdown pointerup keydown wheel touchmove", () => (last.active = performance.now()));
on("click keydown", () => (last.press = performance.now()));
on("pointerover pointermove", ({ clientX, clientY }) => (pointer = [clientX, clientY]));
on("pointerout", ({ relatedTarget }) => (pointer = relatedTarget && pointer));
on("input", ({ target }) => edited.add(target));

// Whether a new drawing would cost a draft, a selection or a place within a long text.
export function isAtWork() {
  for (const field of edited) {
    const isAsDrawn = field.type === "checkbox" && field.checked === field.defaultChecked;
    if (isAsDrawn || !main.contains(field)) edited.delete(field);
  }
  const isScrolled = [...main.querySelectorAll(".text")].some((text) => text.scrollTop > 0);
  return edited.size > 0 || isScrolled || !getSelection().isCollapsed || document.querySelector(AT_WORK) !== null;
}

// The same for an element and for its counterpart in another drawing, unless its row says something else there.
function nameOf(element) {
  const [row, control] = [element?.closest(ROW), element?.closest(CONTROL)];
  const place = row && [...row.querySelectorAll(CONTROL)].indexOf(control);
  return [row?.dataset.row, row?.textContent, place, control?.name || control?.href || control?.textContent].join();
}

// What a click would hit. A finger may come down anywhere.
function targets() {
  if (!matchMedia("(pointer: coarse)").matches) return pointer && nameOf(document.elementFromPoint(...pointer));
  const placed = [...main.querySelectorAll(CONTROL)].map((each) => [each, Math.round(each.getBoundingClientRect().top)]);
  return placed.flatMap(([each, top]) => (top > 0 && top < innerHeight ? [top, nameOf(each)] : [])).join();
}

// Moves the children of `fresh` into the view, unless that changes what a click or a key would hit.
// Returns whether it did. Both drawings are tried within one frame, so only one is ever seen.
export function replaceView(fresh) {
  const [place, aimedAt, focused, wasAtTop] = [here(), targets(), document.activeElement, scrollY === 0];
  const [focusName, hasFocus] = [nameOf(focused), main.contains(focused) && focused.closest(`${CONTROL}, ${ROW}`)];
  const takesKeys = focused.matches(":focus-visible, .item, .item *");
  const [before, after] = [[...main.childNodes], [...fresh.childNodes]];
  const opened = [...main.querySelectorAll("details")].map((each) => each.open);
  fresh.querySelectorAll("details").forEach((each, at) => (each.open = opened[at] ?? each.open));

  function show(nodes) {
    fill(main, nodes);
    place.scrollBack();
    if (wasAtTop) scrollTo(0, 0);
  }

  show(after);
  const counterpart = hasFocus && [...main.querySelectorAll(focused.localName)].find((each) => nameOf(each) === focusName);
  const disturbs = targets() !== aimedAt || (hasFocus && takesKeys && !counterpart);
  if (disturbs) {
    show(before);
    fill(fresh, after);
  }
  const next = disturbs ? focused : counterpart;
  if (next) next.focus({ preventScroll: true });
  if (next && Number.isInteger(focused.selectionStart)) next.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  return !disturbs;
}
