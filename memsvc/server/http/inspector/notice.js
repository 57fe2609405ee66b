// The bar at the foot of the window: how the last change went, and the way to undo it.

import { call } from "./api.js";
import { button, el, fill, problem } from "./dom.js";
import { refresh } from "./place.js";

const bar = document.querySelector("#notice");
const undoable = []; // the changes of this tab, oldest first
let isKept = false;
let isActing = false;
const undoButton = () => button("Undo", undo, "plain", "u");

// Runs one change at a time, so that a double click makes one, and shows why it failed.
export async function act(change) {
  if (isActing) return;
  isActing = true;
  try {
    await change();
  } catch (error) {
    if (error.name !== "AbortError") show(problem(error));
  } finally {
    isActing = false;
  }
}

export function tell(...words) {
  show(el("p", {}, words));
}

// Tells of a change. `changed` is the memory of its reply.
export function tellDone(page, changed, what) {
  if (!changed.undo_token) return tell(what, " This cannot be undone.");
  undoable.push({ namespace: page.namespace, undo_token: changed.undo_token, what });
  show(el("p", {}, what), undoButton());
}

// The notice outlives the change of view that follows.
export function keepNotice() {
  isKept = true;
}

export const hideNotice = () => fill(bar);

export function clearNotice() {
  if (!isKept) offerUndo();
  isKept = false;
}

function offerUndo(...before) {
  const last = undoable.at(-1);
  if (last) show(el("p", {}, before, el("span.quiet", {}, ` Earlier: ${last.what}`)), undoButton());
  else if (before.length) tell(before);
  else fill(bar);
}

function undo() {
  return act(async () => {
    const { what, ...request } = undoable.at(-1);
    try {
      await call("memory/undo", request);
    } catch (error) {
      if (error.code !== "ABORTED") return show(problem(error), undoButton());
      undoable.pop();
      throw new Error("That can no longer be undone: one of its memories has changed again, or is gone.");
    }
    undoable.pop();
    offerUndo("Undone.");
    keepNotice();
    refresh();
  });
}

function show(...content) {
  const close = () => {
    undoable.length = 0;
    fill(bar);
  };
  fill(bar, el("div", {}, content, el("button.close", { type: "button", click: close, "aria-label": "Close" }, "×")));
}
