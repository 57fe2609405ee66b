// What several views show in the same way.

import { fetchPages } from "./api.js";
import { button, el, fill, problem, quiet } from "./dom.js";
import { focusRow } from "./place.js";

export const LEVELS = { LEVEL_FULL: "full", LEVEL_SUMMARY: "summary", LEVEL_KEYWORDS: "keywords" };
export const KIND_NAMES = { KIND_RULE: "rule", KIND_FACT: "fact", KIND_USER: "about the user", KIND_FIX: "fix" };
const PREVIEW = /^.{0,600}/su; // whole characters, where a slice could halve an emoji
const PAGE_SIZE = 50;

export const number = (value) => Number(value).toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const when = (time) => el("time", { datetime: time }, `${time.slice(0, 16).replace("T", " ")} UTC`);
export const wordsOf = (memory) => memory.original_text || memory.text;
export const commonestFirst = (counts) => Object.entries(counts).sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
export const addLink = (page) => page.mayWrite && el("a.button", { href: page.link("add") }, "Add a memory");

export function preview(text) {
  const start = text.match(PREVIEW)[0];
  return start === text ? text : `${start}…`;
}

export function badges(memory) {
  const isOutdated = memory.outdated_by.length > 0;
  return [
    KIND_NAMES[memory.kind] && el("span.badge", {}, KIND_NAMES[memory.kind]),
    memory.key && el("span.badge", {}, `key: ${memory.key}`),
    memory.tags.map((tag) => el("span.badge.tag", {}, tag)),
    memory.pinned && el("span.badge", {}, "pinned"),
    memory.captured && el("span.badge", {}, "captured"),
    memory.level !== "LEVEL_FULL" && el("span.badge", {}, `faded: ${LEVELS[memory.level]}`),
    memory.shortened && el("span.badge", {}, "shortened"),
    memory.rejected_by && el("span.badge.warning", {}, "rejected"),
    memory.conflicts_with.length > 0 && el("span.badge.warning", {}, isOutdated ? "probably outdated" : "conflict"),
  ];
}

export const about = (memory) =>
  el("div.about", {}, when(memory.occurred_at), memory.source && el("bdi", {}, memory.source), badges(memory));

export const memoryLink = (page, id, ...text) => el("a.text", { href: page.link("memory", { id }), dir: "auto" }, text);

export const memoryCard = (page, memory, ...more) =>
  el("li.card", { "data-row": memory.id }, memoryLink(page, memory.id, preview(memory.text)), about(memory), more);

// The rows of a listing, as many as were loaded at this place, and a button for more.
export async function paged(page, { route, request, field, label, card, summary }) {
  const list = el("ul.cards", { "aria-label": label });
  const footer = el("div.actions");

  async function load(count, from) {
    const { items, token } = await fetchPages(page, route, request, field, count, from);
    const cards = items.map(card);
    list.append(...cards);
    fill(footer, token && button("Show more", () => more(token)), el("span.quiet", {}, summary(list.children.length)));
    return cards;
  }

  async function more(token) {
    fill(footer);
    try {
      focusRow((await load(PAGE_SIZE, token))[0]);
    } catch (error) {
      fill(footer, problem(error), button("Try again", () => more(token)));
    }
  }

  await load(Math.max(page.place.rowsOf(label), PAGE_SIZE));
  return [list, footer];
}

// A bar chart. Each row is a label, a value, and optionally where the label leads.
export function bars(rows, largest = Math.max(...rows.map(([, value]) => value), 1)) {
  const lines = rows.map(([label, value, href]) => {
    const bar = el("span.bar");
    bar.style.width = `${(100 * value) / largest}%`;
    const name = el("th", { scope: "row" }, href ? el("a", { href }, label) : label);
    return el("tr", {}, name, el("td.track", {}, bar), el("td.figure", {}, number(value)));
  });
  return el("table.bars", {}, lines);
}

export function firstSteps(page) {
  const { namespace, store } = page;
  const title = el("h2", {}, "Nothing is remembered here yet");
  if (!page.mayWrite) return el("section.panel", {}, title, quiet("This key may only read."));
  const quoted = (text) => (/^[\w./:][\w./:-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const command = (label, text) => el("pre", { role: "group", "aria-label": label }, text);
  const body = JSON.stringify({ namespace, entries: [{ text: "The API uses JWT with RS256" }] });
  const header = page.key ? ' -H "Authorization: Bearer $MEMSVC_API_KEY"' : "";
  const isShared = store && !/^memory:/i.test(store);
  return el(
    "section.panel",
    {},
    title,
    el("p", {}, "Add a memory here, or write one from a terminal:"),
    command("REST command", `curl ${quoted(new URL("v1/memory/store", location.href).href)}${header} \\\n  -d ${quoted(body)}`),
    isShared && [
      el("p", {}, "For an assistant on the server's machine, this prints the MCP entry of this store:"),
      command("MCP command", `memsvc mcp --print-config \\\n  --store ${quoted(store)} \\\n  --namespace ${quoted(namespace)}`),
      /^(?!sqlite)\w+:\/\//.test(store) && quiet("Add the user, password and options of the URL: they are never shown here."),
    ],
    el("p", {}, `An assistant can ${isShared ? "also " : ""}use MCP over HTTP${page.key ? ", with an API key" : ""}:`),
    command("MCP address", new URL(`mcp?${new URLSearchParams({ namespace })}`, location.href).href),
  );
}
