// What a namespace holds, and what the next decay pass would do to it.

import { call } from "./api.js";
import { el, fill, panel, problem } from "./dom.js";
import { LEVELS, bars, firstSteps, link, number } from "./parts.js";

const COMMONEST = 6;
const PREVIEWED = 5;

export async function overview({ namespace }, signal) {
  const stats = await call("stats", { namespace }, signal);
  const heading = el("h1", {}, "Overview");
  if (!stats.total_memories) return [heading, firstSteps(namespace)];

  const nextPass = el("div", { "aria-live": "polite" }, el("p.quiet", {}, "Working it out…"));
  call("decay", { namespace, dry_run: true }, signal).then(
    (pass) => fill(nextPass, passChart(pass, namespace)),
    (error) => fill(nextPass, error.code === "PERMISSION_DENIED" ? quiet("Only an admin key may see this.") : problem(error)),
  );

  const levels = Object.entries(LEVELS).map(([level, name]) => [
    name,
    stats.by_level[level] ?? 0,
    link("browse", namespace, { level }),
  ]);
  const writes = [
    ["kept as memories", stats.total_memories],
    ["folded away", stats.writes_folded],
  ];
  const commonest = (counts, filter) => {
    const top = Object.entries(counts).sort(([, a], [, b]) => b - a).slice(0, COMMONEST);
    const rows = top.map(([name, count]) => [name, count, link("browse", namespace, { [filter]: name })]);
    return rows.length ? bars(rows) : quiet(`No memory has a ${filter}.`);
  };
  return [
    heading,
    el(
      "dl.figures",
      {},
      figure("Memories", number(stats.total_memories)),
      figure("Writes folded away", number(stats.writes_folded)),
      figure("Tokens", number(stats.total_tokens)),
      figure("Size", size(Number(stats.total_bytes))),
    ),
    el(
      "div.grid",
      {},
      panel("Memories by level", bars(levels)),
      panel("Writes", bars(writes)),
      panel("Sources", commonest(stats.by_source, "source")),
      panel("Tags", commonest(stats.by_tag, "tag")),
    ),
    panel("The next decay pass", nextPass),
    quiet(`Search: ${stats.index_kind} · Embedder: ${stats.embedder} · Entailment model: ${stats.entailment}`),
  ];
}

const quiet = (text) => el("p.quiet", {}, text);
const figure = (name, value) => el("div.panel", {}, el("dt", {}, name), el("dd", {}, value));
const size = (bytes) => (bytes < 1e6 ? `${number(Math.ceil(bytes / 1e3))} kB` : `${number((bytes / 1e6).toFixed(1))} MB`);

function outcome({ before, after }) {
  if (!after) return "Would be evicted.";
  return after === before ? "Moves down a level and keeps its words." : `Becomes: ${after}`;
}

function passChart(pass, namespace) {
  const steps = [
    ["to summary", pass.summarized],
    ["to keywords", pass.reduced_to_keywords],
    ["evicted", pass.evicted],
    ["expired or old history", pass.purged],
  ];
  if (!steps.some(([, count]) => count)) return quiet("Nothing is due to fade.");
  const previews = pass.preview.slice(0, PREVIEWED).map((fade) =>
    el(
      "li.card",
      {},
      el("a.text", { href: link("memory", namespace, { id: fade.id }), dir: "auto" }, fade.before),
      el("p.quiet.text", {}, outcome(fade)),
    ),
  );
  return [
    bars(steps),
    pass.tokens_after !== pass.tokens_before &&
      el("p", {}, `Tokens would go from ${number(pass.tokens_before)} to ${number(pass.tokens_after)}.`),
    el("ul.cards", {}, previews),
  ];
}
