// What several views show in the same way.

import { el } from "./dom.js";

export const LEVELS = { LEVEL_FULL: "full", LEVEL_SUMMARY: "summary", LEVEL_KEYWORDS: "keywords" };
const PREVIEW = /^.{0,600}/su; // whole characters, where a slice could halve an emoji

export const number = (value) => Number(value).toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const when = (time) => el("time", { datetime: time }, `${time.slice(0, 16).replace("T", " ")} UTC`);

export function link(view, namespace, more = {}) {
  const given = Object.entries({ namespace, ...more }).filter(([, value]) => value);
  return `#${view}?${new URLSearchParams(given)}`;
}

// Shows that view, afresh if it is the one on show.
export function go(address) {
  if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

export function badges(memory) {
  return [
    memory.key && el("span.badge", {}, `key: ${memory.key}`),
    memory.tags.map((tag) => el("span.badge.tag", {}, tag)),
    memory.pinned && el("span.badge", {}, "pinned"),
    memory.level !== "LEVEL_FULL" && el("span.badge", {}, LEVELS[memory.level]),
    memory.shortened && el("span.badge", {}, "shortened"),
    memory.conflicts_with.length > 0 && el("span.badge.warning", {}, "conflict"),
    memory.outdated_by.length > 0 && el("span.badge.warning", {}, "probably outdated"),
  ];
}

export function memoryCard(memory, namespace, ...more) {
  const start = memory.text.match(PREVIEW)[0];
  const text = start === memory.text ? start : `${start}…`;
  return el(
    "li.card",
    {},
    el("a.text", { href: link("memory", namespace, { id: memory.id }), dir: "auto" }, text),
    el("div.about", {}, when(memory.occurred_at), memory.source && el("bdi", {}, memory.source), badges(memory)),
    more,
  );
}

// A bar chart. Each row is a label, a value, and optionally where the label leads.
export function bars(rows) {
  const largest = Math.max(...rows.map(([, value]) => value), 1);
  const lines = rows.map(([label, value, href]) => {
    const bar = el("span.bar");
    bar.style.width = `${(100 * value) / largest}%`;
    const name = el("th", { scope: "row" }, href ? el("a", { href }, label) : label);
    return el("tr", {}, name, el("td.track", {}, bar), el("td.figure", {}, number(value)));
  });
  return el("table.bars", {}, lines);
}

export function firstSteps(namespace) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const body = JSON.stringify({ namespace, entries: [{ text: "The API uses JWT with RS256" }] });
  const route = new URL("v1/memory/store", location.href);
  return el(
    "section.panel",
    {},
    el("h2", {}, "Nothing is remembered here yet"),
    el("p", {}, "Write the first memory from a terminal, then reload this page."),
    el("pre", { tabindex: 0 }, `curl ${route} \\\n  -d ${quoted(body)}`),
    el("p.quiet", {}, "If this server has API keys, add ", el("code", {}, "-H 'Authorization: Bearer KEY'"), "."),
    el("p.quiet", {}, "To let an assistant write here, run ", el("code", {}, "memsvc mcp --print-config"), "."),
  );
}
