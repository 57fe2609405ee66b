// Keeps the open view up to date. After a commit it is drawn again out of sight, and shown if that disturbs nobody.

import { button, el, fill, problem } from "./dom.js";
import { callsEnded } from "./page.js";
import { here, refresh } from "./place.js";
import { isAtWork, last, replaceView } from "./reader.js";
import { sleep } from "./watch.js";

const TICK = 250; // milliseconds
const REST = 1000; // that the reader must have kept still, since a moving pointer is aimed somewhere else
const SPARING = 4; // times as long as a drawing took is the pause after it, so a busy store is not read all the time

const main = document.querySelector("main");
const bar = document.querySelector("#live");
const BEHIND = button("Memory has changed. Show it", refresh, "primary");
const BROKEN = el("span", {}, "Not connected. Trying again…");

function say(status) {
  if (bar.firstChild !== status) fill(bar, status);
}

// `draw` gives the view for a place. What is on the screen was read after the watch had the token `seen`.
export async function follow(watch, seen, draw, signal) {
  let fresh = null; // a drawing that differs from the screen, and waits
  let [drawnAt, triedAt, pausedUntil] = [0, 0, 0];
  signal.addEventListener("abort", () => say(null));

  async function redraw() {
    await callsEnded();
    [seen, drawnAt, triedAt] = [watch.token, performance.now(), -1];
    try {
      signal.throwIfAborted();
      fresh = el("div", {}, await draw(here()));
    } catch (error) {
      fresh = error.code === "NOT_FOUND" ? el("div", {}, problem(error)) : null;
      if (!fresh) seen = null;
    }
    await callsEnded(); // parts of a view fill in later
    if (fresh?.textContent === main.textContent) fresh = null;
    pausedUntil = performance.now() + Math.max(REST, SPARING * (performance.now() - drawnAt));
  }

  const isStill = () => performance.now() - last.active > REST;
  // A press may have made a change that the drawing lacks, and that the watch has yet to tell of.
  const predatesPress = () => fresh && last.press > drawnAt;

  while (!signal.aborted) {
    if (watch.error?.code === "UNAUTHENTICATED") return refresh();
    if (fresh && !predatesPress() && isStill() && triedAt < last.active && !isAtWork()) {
      triedAt = last.active;
      if (replaceView(fresh)) fresh = null;
    }
    say(watch.error ? BROKEN : fresh && BEHIND);
    await sleep(TICK);
    const isDue = (seen !== watch.token || predatesPress()) && performance.now() > pausedUntil;
    if (isDue && isStill() && !document.hidden && !signal.aborted) await redraw();
  }
}
