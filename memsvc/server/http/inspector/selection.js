// Deciding many items of the review queue at once.

import { button, el } from "./dom.js";
import { tellDone, tellFailure } from "./notice.js";
import { counted } from "./parts.js";

const MOST_NAMED = 3; // of the items that failed

export const selector = () => el("input", { type: "checkbox", "aria-label": "Select", "aria-keyshortcuts": "x" });

// The bar above a list whose items each have a `selector`. `decide` gets a decision and the selected items.
// Call `count` when the items have changed.
export function selectionBar(list, decisions, decide) {
  const boxes = () => [...list.querySelectorAll(".item > input")];
  const selected = () => boxes().filter((box) => box.checked).map((box) => box.parentNode);
  const all = el("input", { type: "checkbox", change: selectAll });
  const size = el("span.quiet");
  const buttons = Object.entries(decisions).map(([label, decision]) =>
    button(label, () => decide(decision, selected()), label === "Forget" ? "danger" : "plain"),
  );
  const node = el("div.selection", { role: "group", "aria-label": "Selection" }, el("label.check", {}, all, "Select all shown"), size, el("div", {}, buttons));

  function selectAll() {
    for (const box of boxes()) box.checked = all.checked;
    count();
  }

  function count() {
    const [some, every] = [selected().length, boxes().length];
    Object.assign(all, { checked: some > 0 && some === every, indeterminate: some > 0 && some < every });
    for (const each of buttons) each.disabled = !some;
    size.textContent = `${some} selected`;
    node.hidden = !every;
  }

  list.addEventListener("change", count);
  return { node, count };
}

// A decision that makes `change` to the memories of each selected item in turn, with one Undo for all.
// `nouns` are what one item and many are called.
export const oneByOne = (nouns, what, change) => async (page, selected) => {
  const batched = Object.assign(Object.create(page), { batch: [] });
  const errors = [];
  let done = 0;
  for (const memories of selected) {
    try {
      await change(batched, ...memories);
      done++;
    } catch (error) {
      errors.push(error);
      if (error.code === "UNAVAILABLE") break; // each of the others would wait for the same failure
    }
  }
  const subject = (label) => ({ label, href: page.link("review", { kind: page.params.get("kind") }) });
  if (batched.batch.length) tellDone(page, subject(counted(done, ...nouns)), what, batched.batch);
  if (!errors.length) return;
  const reasons = errors.slice(0, MOST_NAMED).map((error) => `${error.subject?.label ?? "One of them"}: ${error.message}`);
  const label = `${selected.length - done} of ${counted(selected.length, ...nouns)}`;
  tellFailure({ subject: subject(label), message: reasons.join("\n") });
};
