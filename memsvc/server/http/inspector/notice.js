// The bar at the foot of the window: changes that failed or still wait, the last one that was made, and its Undo.
//
// A subject is what a change is about: its `label`, which holds no secret, and the `href` of its view.

import { call } from "./api.js";
import { button, el, fill, problem } from "./dom.js";
import { pressed } from "./gestures.js";
import { refresh } from "./place.js";

const PATIENCE = 1000; // milliseconds until a call is said to be slow

const bar = document.querySelector("#notice");
const waiting = bar.appendChild(el("div"));
const outcome = bar.appendChild(el("div"));
const failures = new Map(); // the row of each, by the address of its subject
const slowCalls = new Set();
let undoable = []; // the changes of this tab, oldest first
let isKept = false;
let usual = ""; // the namespace that opens when the address names none

// Runs a change and then `after`, and tells of their failures. Meanwhile the item, form or button that
// started it starts no other. The rest of the page goes on working.
export async function act(change, after = () => null) {
  const scope = pressed?.closest(".item, form, .selection") ?? pressed ?? el("div");
  if (scope.ariaBusy === "true") return;
  scope.ariaBusy = "true";
  for (const step of [change, after]) {
    try {
      await step();
    } catch (error) {
      if (error.name !== "AbortError") tellFailure(error);
    }
  }
  scope.ariaBusy = null;
}

// Resolves as the call does, and says so while it is slow.
export async function waitFor(pending) {
  const showWaiting = () => fill(waiting, slowCalls.size > 0 && el("p.quiet", {}, "Waiting for the server…"));
  const timer = setTimeout(() => {
    slowCalls.add(pending);
    showWaiting();
  }, PATIENCE);
  try {
    return await pending;
  } finally {
    clearTimeout(timer);
    if (slowCalls.delete(pending)) showWaiting();
  }
}

const named = ({ label, href }) => el("a", { href, dir: "auto" }, label);
const closer = (click) => el("button.close", { type: "button", click, "aria-label": "Close" }, "×");

// It stays, in any view, until it is closed or a change of the same subject succeeds.
export function tellFailure(error) {
  const { subject } = error;
  const words = el("div", {}, subject && el("p", {}, "Could not change ", named(subject)), problem(error));
  const row = el("div", {}, words, closer(() => dropFailure(subject)));
  dropFailure(subject);
  failures.set(subject?.href, row);
  waiting.before(row);
}

export function dropFailure(subject) {
  failures.get(subject?.href)?.remove();
  failures.delete(subject?.href);
}

export function tell(...words) {
  dropFailure();
  show(el("p", {}, words));
}

// Tells of a change, which its `tokens` undo, the last first. In a batch it is only noted.
export function tellDone(page, subject, what, tokens) {
  dropFailure(subject);
  if (page.batch) return page.batch.push(...tokens);
  if (!tokens.every(Boolean)) return tell(named(subject), " ", what, " This cannot be undone.");
  const change = { namespace: page.namespace, subject, what, tokens };
  undoable.push(change);
  dropFailure();
  show(describe(change), isInSight(change) && change);
}

// The changes of a subject that is forgotten are no longer offered, since their labels have its words.
export function dropUndo(href) {
  undoable = undoable.filter(({ subject }) => subject.href !== href);
}

export function noteUsual(namespace) {
  usual = namespace;
}

// The notice outlives the change of view that follows.
export function keepNotice() {
  isKept = true;
}

export const hideNotice = () => fill(outcome);

export function clearNotice() {
  if (!isKept) offerUndo();
  isKept = false;
}

const describe = ({ subject, what }) => [el("p", {}, named(subject)), el("p", {}, what)];

function isInSight({ namespace }) {
  const addressed = new URLSearchParams(location.hash.replace(/^[^?]*/, "")).get("namespace");
  return namespace === (addressed || usual);
}

function offerUndo(before) {
  const last = undoable.findLast(isInSight);
  if (last) show([before, el("p.quiet", {}, "Earlier: ", named(last.subject), " ", last.what)], last);
  else if (before) show(before);
  else hideNotice();
}

async function undo(change) {
  const { namespace, subject, tokens } = change;
  const count = tokens.length;
  let lost = 0;
  for (; tokens.length; tokens.pop()) {
    try {
      await waitFor(call("memory/undo", { namespace, undo_token: tokens.at(-1) }));
    } catch (error) {
      if (error.code !== "ABORTED") throw Object.assign(error, { subject });
      lost++;
    }
  }
  undoable = undoable.filter((each) => each !== change);
  dropFailure(subject);
  if (lost) {
    const which = count > 1 ? `${lost} of ${count} changes` : "That";
    tellFailure({ subject, message: `${which} can no longer be undone: a memory has changed again, or is gone.` });
  }
  offerUndo(lost < count && el("p", {}, lost ? "Undone in part: " : "Undone: ", named(subject)));
  keepNotice();
  refresh();
}

function show(words, change) {
  const close = () => {
    undoable = [];
    hideNotice();
  };
  fill(outcome, el("div", {}, words), change && button("Undo", () => act(() => undo(change)), "plain", "u"), closer(close));
}
