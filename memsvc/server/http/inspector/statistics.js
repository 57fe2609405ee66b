// What a namespace holds, and what the next decay pass would do to it.

import { el, fill, heading, panel, problem, quiet } from "./dom.js";
import { LEVELS, bars, commonestFirst, counted, firstSteps, memoryLink, number } from "./parts.js";

const SHOWN = 6; // of the tags, and of the sources
const MOST_COUNTED = 1000; // by Stats
const PREVIEWED = 5;

export async function statistics(page) {
  const stats = await page.call("memory/stats");
  const title = heading("Statistics");
  if (!stats.total_memories) return [title, firstSteps(page)];
  const levels = Object.entries(LEVELS).map(([level, name]) => [name, stats.by_level[level] ?? 0, page.link("browse", { level })]);
  const totals = [
    ["Memories", number(stats.total_memories)],
    ["Writes folded away", number(stats.writes_folded)],
    ["Tokens", number(stats.total_tokens)],
    ["Size", size(Number(stats.total_bytes))],
  ];
  return [
    title,
    el("dl.figures", {}, totals.map(([name, value]) => el("div.panel", {}, el("dt", {}, name), el("dd", {}, value)))),
    el(
      "div.grid",
      {},
      panel("Sources", commonest(page, stats.by_source, "source")),
      panel("Tags", commonest(page, stats.by_tag, "tag")),
      panel("Memories by level", bars(levels)),
      page.isAdmin && panel("The next decay pass", nextPass(page)),
    ),
    stats.review_queue > 0 && quiet(`${counted(stats.review_queue, "memory has", "memories have")} yet to be checked for conflicts.`),
    quiet(`Search: ${stats.index_kind} · Embedder: ${stats.embedder} · Entailment model: ${stats.entailment}`),
  ];
}

const size = (bytes) => (bytes < 1e6 ? `${number(Math.ceil(bytes / 1e3))} kB` : `${number((bytes / 1e6).toFixed(1))} MB`);

function commonest(page, counts, filter) {
  const rows = commonestFirst(counts).map(([name, count]) => [name, count, page.link("browse", { [filter]: name })]);
  if (!rows.length) return quiet(`No memory has a ${filter}.`);
  const largest = rows[0][1];
  const rest = el(
    "details",
    {},
    el("summary", {}, counted(rows.length - SHOWN, `more ${filter}`)),
    bars(rows.slice(SHOWN), largest),
    rows.length >= MOST_COUNTED && quiet(`These are the ${number(MOST_COUNTED)} commonest; there may be more.`),
  );
  return [bars(rows.slice(0, SHOWN)), rows.length > SHOWN && rest];
}

function nextPass(page) {
  const node = el("div", { "aria-live": "polite" }, quiet("Working it out…"));
  page.call("memory/decay", { dry_run: true }).then(
    (pass) => fill(node, passChart(page, pass)),
    (error) => fill(node, problem(error)),
  );
  return node;
}

function outcome({ before, after }) {
  if (!after) return "Would be evicted.";
  return after === before ? "Moves down a level and keeps its words." : `Becomes: ${after}`;
}

function passChart(page, pass) {
  const steps = [
    ["to summary", pass.summarized],
    ["to keywords", pass.reduced_to_keywords],
    ["evicted", pass.evicted],
    ["expired or old history", pass.purged],
  ];
  if (!steps.some(([, count]) => count)) return quiet("Nothing is due to fade.");
  const previews = pass.preview
    .slice(0, PREVIEWED)
    .map((fade) => el("li.card", {}, memoryLink(page, fade.id, fade.before), el("p.quiet.text", {}, outcome(fade))));
  return [
    bars(steps),
    pass.tokens_after !== pass.tokens_before &&
      el("p", {}, `Tokens would go from ${number(pass.tokens_before)} to ${number(pass.tokens_after)}.`),
    previews.length > 0 && el("details", {}, el("summary", {}, "The first steps"), el("ul.cards", {}, previews)),
  ];
}
