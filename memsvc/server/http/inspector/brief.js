// The briefing that an agent would get before it has a question.

import { el, field, form, heading, input, numeric, quiet } from "./dom.js";
import { counted, memoryCard, number } from "./parts.js";
import { go } from "./place.js";
import { tagSuggestions } from "./tags.js";

const SECTIONS = {
  SECTION_PINNED: "Pinned and keyed",
  SECTION_RULES: "Rules",
  SECTION_USER: "About the user",
  SECTION_FACTS: "Facts",
  SECTION_HANDOFF: "Last session",
};

export async function brief(page) {
  const { budget = "2000", tag } = Object.fromEntries(page.params);
  const { memories, stats } = await page.call("memory/brief", { max_tokens: +budget, tags: tag && [tag] });
  const outcome = stats.returned ? counted(stats.returned, "memory", "memories") : `Nothing came back: ${stats.note}.`;
  const leftOut = stats.returned && stats.did_not_fit ? ` · ${number(stats.did_not_fit)} more did not fit` : "";
  const sections = Object.entries(SECTIONS).map(([section, title]) => {
    const cards = memories.filter((memory) => memory.section === section).map((memory) => memoryCard(page, memory));
    return cards.length > 0 && [el("h2", {}, title), el("ol.cards", { "aria-label": `Briefing: ${title}` }, cards)];
  });
  return [
    heading("Briefing"),
    quiet("What an agent gets before it has a question."),
    form(
      "row",
      (values) => go(page.link("brief", values)),
      field("Token budget", numeric("budget", budget, 1, 1e6, 1)),
      field("Tag", input("tag", tag, { list: "tags" })),
      tagSuggestions(page),
      el("button.primary", {}, "Brief"),
    ),
    el("progress", { max: +budget, value: stats.token_count, "aria-label": "Tokens used" }),
    el("p.quiet", { role: "status" }, `${number(stats.token_count)} of ${counted(+budget, "token")} · ${outcome}${leftOut}`),
    sections,
  ];
}
