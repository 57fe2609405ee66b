// Why each result ranked where it did: its score, its relevance, and the points that each signal gave it.

import { el } from "./dom.js";
import { counted } from "./parts.js";

const FEWEST_POINTS = 0.05;
const LENDER_WORDS = /^.{0,80}/su;
// For each signal: its name, and what it measures. Any other is shown under its own name.
const SIGNALS = new Map(
  Object.entries({
    late: ["word meanings", "each word of the query finds a like word"],
    found: ["words found", "the same, without words that no memory has"],
    passage: ["best passage", "the same, in a long text"],
    cosine: ["overall meaning", "the two texts are alike as wholes"],
    contrast: ["distinct meaning", "they are alike in what sets it apart from the rest"],
    consensus: ["like other matches", "it resembles the other good matches"],
    literal: ["exact terms", "it has the query's identifiers or numbers"],
    id: ["named id", "the query names its id"],
    neighbours: ["nearby writes", "what was written next to it matches"],
    answer: ["answers a question", "it follows a question that matches"],
    source: ["named source", "the query names its source"],
    tag: ["named tag", "the query names its tag or key"],
    date: ["named date", "it is from a time that the query names"],
    period: ["named period", "it speaks of a time that the query names"],
    recency: ["recency", "the newer it is, the more"],
    latest: ["latest", "the query asks for the latest"],
    kind: ["kind of answer", "it has the time or name that is asked for"],
    speaker: ["speaker", "the query asks what an assistant said, or does not"],
    verbosity: ["assistant's talk", "other turns of the assistant match better"],
    session: ["session", "another session matches more of the query"],
    echo: ["echo", "it is like an earlier good match"],
    impersonal: ["impersonal", "the speaker says neither “I” nor “we”"],
    length: ["length", "long code matches most words a little"],
    captured: ["captured", "it comes from talk, and was not stored on purpose"],
    diversity: ["like a better one", "it steps back behind a like result"],
  }),
);
// For each kind of link that lends a score: what the memory is to the one that lent it.
const LINKS = new Map(
  Object.entries({
    conflict: "it outdates or repeats",
    companion: "it goes with",
    statement: "it shares its words with",
    correction: "it corrects",
  }),
);

const signal = (name) => SIGNALS.get(name) ?? [name, ""];
const figure = (value) => (value < 1e-4 ? value.toExponential(1) : value.toPrecision(2));
const signed = (points) => `${points > 0 ? "+" : "−"}${Math.abs(points).toFixed(2)}`;

function pointsOf({ points }) {
  const order = [...SIGNALS.keys()];
  const own = Object.entries(points).filter(([name, part]) => !LINKS.has(name) && Math.abs(part) >= FEWEST_POINTS);
  return own.sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
}

// `lender` is the memory that lent it its score, if one did.
export function reasons(page, { explanation, relevance, tokens }, lender) {
  const bar = el("span.bar");
  bar.style.width = `${100 * explanation.score}%`;
  return el(
    "div.why",
    { "aria-label": "Why it ranked here", role: "group" },
    el(
      "div.scale",
      {},
      el("strong", {}, `score ${figure(explanation.score)}`),
      el("div.score", { "aria-hidden": "true" }, bar),
      el("span.quiet", {}, `relevance ${relevance.toFixed(2)} · ${counted(tokens, "token")}`),
    ),
    lender && loan(page, explanation, lender),
    el("div.about", {}, pointsOf(explanation).map(([name, part]) => el("span", { title: signal(name)[1] }, `${signal(name)[0]} ${signed(part)}`))),
  );
}

function loan(page, { signals }, { id, text }) {
  const [start] = text.match(LENDER_WORDS);
  const relation = LINKS.get(Object.keys(signals).find((name) => LINKS.has(name))) ?? "it is linked to";
  const named = el("a", { href: page.link("memory", { id }), dir: "auto" }, start, start !== text && "…");
  return el("p.loan", {}, `Its score is lent by a memory that ${relation}: `, named);
}

export function legend(memories) {
  const names = new Set(memories.flatMap(({ explanation }) => pointsOf(explanation).map(([name]) => name)));
  return [
    el(
      "p",
      {},
      el("strong", {}, "Score"),
      " orders these results: the best has 1, however poor it is. ",
      el("strong", {}, "Relevance"),
      " says how well a memory matches, from 0 to 1, and compares between queries: under 0.3 it is probably off the topic.",
    ),
    el(
      "details",
      {},
      el("summary", {}, "What the signals mean"),
      el("p", {}, "Each signal adds points, on one scale for all results. One point less divides the score by 2.7."),
      el("ul", {}, [...names].map((name) => el("li", {}, el("strong", {}, signal(name)[0]), " ", signal(name)[1]))),
    ),
  ];
}
