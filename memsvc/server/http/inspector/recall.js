// A recall as an agent would get it: streamed, within a budget, with the reasons for each rank.

import { recall } from "./api.js";
import { el, field, fill, form, problem } from "./dom.js";
import { counted, go, link, memoryCard, number } from "./parts.js";

// A signal that is not named here is shown under its own name.
const SIGNALS = new Map(
  Object.entries({
    late: "word meanings",
    cosine: "overall meaning",
    literal: "exact terms",
    neighbours: "nearby writes",
    answer: "answers a question",
    source: "named source",
    tag: "named tag",
    date: "named date",
    kind: "kind of answer",
    diversity: "like a better one",
    conflict: "newer than its rival",
  }),
);
const SMALLEST_SHARE = 0.01;

export function tryRecall({ namespace, query, budget = "2000", recency = "0.1", floor = "0", tag }, signal) {
  const numeric = (name, value, min, max, step) => el("input", { name, value, min, max, step, type: "number", required: true });
  const results = el("div");
  if (query) {
    const request = { namespace, query, tags: tag && [tag], explain: true };
    stream(results, { ...request, max_tokens: +budget, recency_weight: +recency, min_relevance: +floor }, signal);
  }
  return [
    el("h1", {}, "Recall"),
    form(
      "row.query",
      (values) => go(link("recall", namespace, values)),
      field("Query", el("input", { name: "query", value: query, required: true, autofocus: true })),
      field("Token budget", numeric("budget", budget, 1, 1e6, 1)),
      field("Recency weight", numeric("recency", recency, 0, 1, "any")),
      field("Least relevance", numeric("floor", floor, 0, 1, "any")),
      field("Tag", el("input", { name: "tag", value: tag })),
      el("button.primary", {}, "Recall"),
    ),
    results,
  ];
}

async function stream(results, request, signal) {
  const budget = request.max_tokens;
  const bar = el("progress", { max: budget, value: 0, "aria-label": "Tokens used" });
  const status = el("p.quiet", { role: "status" }, "Recalling…");
  const list = el("ol.cards", { "aria-label": "Results" });
  fill(results, bar, status, list);
  let used = 0;
  try {
    for await (const { memories, stats } of recall(request, signal)) {
      list.append(...memories.map((memory) => memoryCard(memory, request.namespace, reasons(memory))));
      bar.value = used += memories.reduce((sum, memory) => sum + memory.tokens, 0);
      fill(status, `${number(used)} of ${counted(budget, "token")}`, stats && summary(stats));
    }
  } catch (error) {
    fill(status, problem(error));
  }
}

function summary(stats) {
  if (!stats.returned) return ` · Nothing came back: ${stats.note}.`;
  return [
    ` · ${counted(stats.returned, "memory", "memories")} of ${counted(stats.candidates, "candidate")}`,
    stats.deduplicated > 0 && ` · ${counted(stats.deduplicated, "repeat")} folded`,
    stats.did_not_fit > 0 && ` · ${number(stats.did_not_fit)} did not fit`,
  ];
}

function reasons({ explanation, relevance, tokens }) {
  const parts = Object.entries(explanation.signals).sort(([, a], [, b]) => b - a);
  const whole = parts.reduce((sum, [, part]) => sum + Math.abs(part), 0);
  const shares = parts
    .map(([name, part]) => [SIGNALS.get(name) ?? name, part / whole])
    .filter(([, share]) => Math.abs(share) >= SMALLEST_SHARE)
    .map(([name, share]) => {
      const chip = el(share < 0 ? "span.signal.negative" : "span.signal", {}, `${name} ${Math.round(100 * share)}%`);
      chip.style.setProperty("--share", `${100 * Math.abs(share)}%`);
      return chip;
    });
  const figures = `relevance ${relevance.toFixed(2)} · ${counted(tokens, "token")}`;
  return el("div.about.why", { "aria-label": "Why it ranked here", role: "group" }, el("strong", {}, figures), shares);
}
