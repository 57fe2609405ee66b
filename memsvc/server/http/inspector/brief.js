// The briefing that an agent would get before it has a question.

import { el, field, form, heading, input, numeric, quiet } from "./dom.js";
import { counted, memoryCard, number } from "./parts.js";
import { go } from "./place.js";
import { tagSuggestions } from "./tags.js";

export async function brief(page) {
  const { budget = "2000", tag } = Object.fromEntries(page.params);
  const { memories, stats } = await page.call("memory/brief", { max_tokens: +budget, tags: tag && [tag] });
  const outcome = stats.returned ? counted(stats.returned, "memory", "memories") : `Nothing came back: ${stats.note}.`;
  return [
    heading("Briefing"),
    quiet("What an agent gets before it has a question, in this order: pinned memories, keyed values, the most used and the most recent."),
    form(
      "row",
      (values) => go(page.link("brief", values)),
      field("Token budget", numeric("budget", budget, 1, 1e6, 1)),
      field("Tag", input("tag", tag, { list: "tags" })),
      tagSuggestions(page),
      el("button.primary", {}, "Brief"),
    ),
    el("progress", { max: +budget, value: stats.token_count, "aria-label": "Tokens used" }),
    el("p.quiet", { role: "status" }, `${number(stats.token_count)} of ${counted(+budget, "token")} · ${outcome}`),
    el("ol.cards", { "aria-label": "Briefing" }, memories.map((memory) => memoryCard(page, memory))),
  ];
}
