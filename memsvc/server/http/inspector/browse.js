// Live memories, newest first, a page at a time.

import { call } from "./api.js";
import { button, el, field, fill, form, problem, select } from "./dom.js";
import { LEVELS, counted, firstSteps, go, link, memoryCard } from "./parts.js";

const PAGE_SIZE = 50;

export async function browse({ namespace, tag, source, level, after, before, forgotten }, signal) {
  const filters = { tags: tag && [tag], source, level, after, before };
  const request = { ...filters, namespace, page_size: PAGE_SIZE, newest_first: true };
  const heading = el("h1", {}, "Browse");
  const notice = forgotten && el("p.notice", { role: "status" }, "The memory is forgotten.");
  const list = el("ul.cards", { "aria-label": "Memories" });
  const footer = el("div.actions");

  async function load(token) {
    try {
      const page = await call("list", { ...request, page_token: token }, signal);
      const cards = page.memories.map((memory) => memoryCard(memory, namespace));
      list.append(...cards);
      if (token) cards[0]?.querySelector("a").focus();
      const shown = list.children.length;
      fill(
        footer,
        page.next_page_token && button("Show more", () => fill(footer) && load(page.next_page_token)),
        el("span.quiet", {}, shown ? `${counted(shown, "memory", "memories")} shown` : "No memory passes these filters."),
      );
      return shown;
    } catch (error) {
      fill(footer, problem(error), button("Try again", () => load(token)));
      return null;
    }
  }

  const isFiltered = Object.values(filters).some(Boolean);
  if ((await load("")) === 0 && !isFiltered) return [heading, notice, firstSteps(namespace)];
  const input = (name, value, type = "text") => el("input", { name, value, type });
  const controls = form(
    "row",
    (values) => go(link("browse", namespace, values)),
    field("Tag", input("tag", tag)),
    field("Source", input("source", source)),
    field("Level", select("level", [["", "any"], ...Object.entries(LEVELS)], level)),
    field("On or after (UTC)", input("after", after, "date")),
    field("Before (UTC)", input("before", before, "date")),
    el("button.primary", {}, "Filter"),
    isFiltered && el("a", { href: link("browse", namespace) }, "Clear"),
  );
  return [heading, notice, controls, list, footer];
}
