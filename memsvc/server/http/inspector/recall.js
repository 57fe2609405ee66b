// A recall as an agent would get it: streamed, within a budget, with the reasons for each rank.

import { stream } from "./api.js";
import { el, field, fill, form, heading, input, numeric, problem } from "./dom.js";
import { track } from "./page.js";
import { counted, memoryCard, number } from "./parts.js";
import { go } from "./place.js";
import { legend, reasons } from "./scores.js";
import { tagSuggestions } from "./tags.js";

export async function tryRecall(page) {
  const { query, tag } = Object.fromEntries(page.params);
  const [budget, recency, floor] = [page.budget(), page.number("recency", 0.1, 0, 1), page.number("floor", 0, 0, 1)];
  const results = el("div");
  if (query) {
    const request = { namespace: page.namespace, query, tags: tag && [tag], explain: true, peek: true };
    const done = track(showResults(page, results, { ...request, max_tokens: budget, recency_weight: recency, min_relevance: floor }));
    if (page.place.rows) await done; // a reader who comes back needs the rows to find their place
  }
  return [
    heading("Recall", el("span.quiet", {}, "A recall from here does not count as use.")),
    form(
      "row.query",
      (values) => go(page.link("recall", values)),
      field("Query", input("query", query, { required: true, "data-first": true })),
      field("Token budget", numeric("budget", budget, 1, 1e6, 1)),
      field("Recency weight", numeric("recency", recency, 0, 1, "any")),
      field("Least relevance", numeric("floor", floor, 0, 1, "any")),
      field("Tag", input("tag", tag, { list: "tags" })),
      tagSuggestions(page),
      el("button.primary", {}, "Recall"),
    ),
    results,
  ];
}

async function showResults(page, results, request) {
  const budget = request.max_tokens;
  const bar = el("progress", { max: budget, value: 0, "aria-label": "Tokens used" });
  const status = el("p.quiet", { role: "status" }, "Recalling…");
  const key = el("section.legend", { "aria-label": "Legend" });
  const list = el("ol.cards", { "aria-label": "Results" });
  fill(results, bar, status, key, list);
  const found = [];
  try {
    for await (const { memories, stats } of stream("memory/recall", request, page.signal)) {
      found.push(...memories);
      const lenders = await Promise.all(memories.map(({ explanation: { lent_by } }) => lent_by && page.live(lent_by)));
      list.append(...memories.map((memory, at) => memoryCard(page, memory, reasons(page, memory, lenders[at]?.masked))));
      fill(key, found.length > 0 && legend(found));
      const used = found.reduce((sum, memory) => sum + memory.tokens, 0);
      bar.value = used;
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
