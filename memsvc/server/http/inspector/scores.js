// The score of each result as a bar, on one scale, and the legend of the signals that it is made of.

import { el } from "./dom.js";
import { counted } from "./parts.js";

const SMALLEST_SHARE = 0.01;
// For each signal: its name, what it measures, and its colour. Any other is grey, under its own name.
const SIGNALS = new Map(
  Object.entries({
    late: ["word meanings", "each word of the query finds a like word", 1],
    turn: ["word meanings in talk", "the same, in a conversation", 1],
    passage: ["best passage", "the same, in a long text", 1],
    cosine: ["overall meaning", "the two texts are alike as wholes", 2],
    literal: ["exact terms", "it has the query's identifiers or numbers", 3],
    id: ["named id", "the query names its id", 3],
    neighbours: ["nearby writes", "what was written next to it matches", 4],
    answer: ["answers a question", "it follows a question that matches", 4],
    source: ["named source", "the query names its source", 5],
    tag: ["named tag", "the query names its tag or key", 5],
    date: ["named date", "it is from a time that the query names", 5],
    recency: ["recency", "it is new", 6],
    latest: ["latest", "the query asks for the latest", 6],
    conflict: ["linked memory", "it takes the score of one that it outdates or repeats", 7],
    companion: ["goes with a result", "it asks or answers a better one, or shares its identifier", 7],
    personal: ["personal", "the speaker says “I” or “we”"],
    kind: ["kind of answer", "it has the time or name that is asked for"],
    captured: ["captured", "it comes from talk, and was not stored on purpose"],
    diversity: ["like a better one", "it steps back behind a like result"],
  }),
);

const signal = (name) => SIGNALS.get(name) ?? [name, "", 0];
const swatch = (name) => el(`span.swatch.signal-${signal(name)[2] ?? 0}`);
const figure = (value) => (Math.abs(value) < 1e-4 ? value.toExponential(1) : value.toPrecision(2));

function partsOf({ score, signals }) {
  const order = [...SIGNALS.keys()];
  const parts = Object.entries(signals).filter(([, part]) => Math.abs(part) >= SMALLEST_SHARE * score);
  return parts.sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
}

export function reasons({ explanation, relevance, tokens }) {
  const parts = partsOf(explanation);
  const gains = parts.filter(([, part]) => part > 0);
  const whole = gains.reduce((sum, [, part]) => sum + part, 0);
  const segments = gains.map(([name, part]) => {
    const segment = swatch(name);
    segment.title = `${signal(name)[0]} ${figure(part)}`;
    segment.style.width = `${(100 * explanation.score * part) / whole}%`;
    return segment;
  });
  return el(
    "div.why",
    { "aria-label": "Why it ranked here", role: "group" },
    el("div.scale", {}, el("strong", {}, `score ${figure(explanation.score)}`), el("div.score", { "aria-hidden": "true" }, segments)),
    el(
      "div.about",
      {},
      parts.map(([name, part]) => el("span", {}, swatch(name), `${signal(name)[0]} ${figure(part)}`)),
      el("span.end", {}, `relevance ${relevance.toFixed(2)} · ${counted(tokens, "token")}`),
    ),
  );
}

export function legend(memories) {
  const names = new Set(memories.flatMap(({ explanation }) => partsOf(explanation).map(([name]) => name)));
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((score) => el("span", {}, score));
  return [
    el("p", {}, "The score orders the results. It says how likely each is to hold the answer, where the best has 1, and its signals add up to it."),
    el("ul", {}, [...names].map((name) => el("li", {}, swatch(name), el("strong", {}, signal(name)[0]), " ", signal(name)[1]))),
    el("div.scale", {}, el("span"), el("div.ticks", {}, ticks)),
  ];
}
