// What has happened to a memory and to those that it replaced, the latest first.

import { el, prose, quiet } from "./dom.js";
import { memoryLink, when } from "./parts.js";

const who = ({ source }) => (source ? el("bdi", {}, source) : "an unnamed source");
const TITLES = {
  EVENT_KIND_SAID: (event) => ["Said by ", who(event)],
  EVENT_KIND_EDITED: (event) => ["Edited by ", who(event)],
  EVENT_KIND_REPLACED: (event) => ["Replaced by the words of ", who(event)],
  EVENT_KIND_FADED: () => "Faded for lack of use",
};

// `reinstater` gives the button for the id of a memory that was replaced.
export function timeline(page, memory, reinstater) {
  const omitted = memory.timeline_omitted;
  return el(
    "div",
    {},
    el("ol.timeline", { "aria-label": "Timeline" }, memory.timeline.map((event) => entry(page, memory, event, reinstater))),
    omitted > 0 && quiet(`Earlier events that do not fit: ${omitted}. An export has them all.`),
  );
}

function entry(page, memory, event, reinstater) {
  const { kind, id, text, session_id, count, shortened } = event;
  const start = shortened ? `${text}…` : text;
  const words = kind === "EVENT_KIND_REPLACED" ? el("s", {}, start) : start;
  const session = el("a", { href: page.link("browse", { session_id }) }, el("bdi", {}, session_id));
  return el(
    "li",
    {},
    el("h3", {}, TITLES[kind](event)),
    !text ? quiet("Fading has erased these words.") : id === memory.id ? prose(words) : memoryLink(page, id, words),
    el(
      "div.about",
      {},
      when(event.occurred_at),
      count > 1 && el("span", {}, `${count} times, last on `, when(event.last_occurred_at)),
      session_id && el("span", {}, "session ", session),
    ),
    kind === "EVENT_KIND_REPLACED" && reinstater(id),
  );
}
