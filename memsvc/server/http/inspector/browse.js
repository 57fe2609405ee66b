// Live memories, the latest first, by words and filters.

import { ApiError } from "./api.js";
import { checkbox, el, field, form, heading, input, problem, select, suggestions } from "./dom.js";
import { LEVELS, addLink, commonestFirst, counted, firstSteps, memoryCard, paged } from "./parts.js";
import { go } from "./place.js";
import { tagField } from "./tags.js";

const ALWAYS_SHOWN = ["namespace", "words", "tag", "source"];
const FLAGS = { yes: true, no: false };

export async function browse(page) {
  const [stats, rows] = await Promise.all([page.call("memory/stats"), listing(page).catch(unlessMistyped)]);
  return [heading("Browse", addLink(page)), stats.total_memories ? [controls(page, stats), rows] : firstSteps(page)];
}

async function listing(page) {
  return paged(page, {
    route: "memory/list",
    request: { ...filtersOf(page.params), latest_first: true },
    field: "memories",
    label: "Memories",
    card: (memory) => memoryCard(page, memory),
    summary: (count) => (count ? `${counted(count, "memory", "memories")} shown, the latest first` : "No memory passes these filters."),
  });
}

// The form stays, so that the filter can be corrected.
function unlessMistyped(error) {
  if (error.code !== "INVALID_ARGUMENT") throw error;
  return problem(error);
}

function filtersOf(params) {
  const { words, source, level, after, before, key_prefix, session_id, pinned, captured, keyed, conflicting, name, value, gte, lte } =
    Object.fromEntries(params);
  if (Boolean(name) !== Boolean(value || gte || lte)) {
    throw new ApiError("INVALID_ARGUMENT", "A metadata filter needs a name, and a value or a bound.");
  }
  return {
    ...{ words, source, level, after, before, key_prefix, session_id },
    all_tags: params.getAll("tag"),
    exclude_tags: params.getAll("without"),
    pinned: FLAGS[pinned],
    captured: FLAGS[captured],
    keyed: Boolean(keyed),
    conflicting: Boolean(conflicting),
    metadata: value && { [name]: value },
    metadata_ranges: (gte || lte) && { [name]: { gte, lte } },
  };
}

function controls(page, stats) {
  const { params } = page;
  const text = (label, name, more) => field(label, input(name, params.get(name), more));
  const choice = (label, name, options) => field(label, select(name, [["", "any"], ...options], params.get(name)));
  const either = [["yes", "yes"], ["no", "no"]];
  const apply = () => filters.requestSubmit();
  const tag = tagField("Tags", "tag", params.getAll("tag"), apply);
  const without = tagField("Without tags", "without", params.getAll("without"), apply);
  const used = [...params.keys()];
  const filters = form(
    "filters",
    (values) => go(page.link("browse", { ...values, tag: tag.value(), without: without.value() })),
    el(
      "div.row",
      {},
      el("div.wide", {}, text("Words", "words", { type: "search" })),
      tag.node,
      text("Source", "source", { list: "sources" }),
      el("button.primary", {}, "Filter"),
      used.some((name) => name !== "namespace") && el("a", { href: page.link("browse") }, "Clear"),
    ),
    el(
      "details",
      { open: used.some((name) => !ALWAYS_SHOWN.includes(name)) },
      el("summary", {}, "More filters"),
      el(
        "div.fields",
        {},
        without.node,
        text("Key starts with", "key_prefix"),
        text("Session", "session_id"),
        choice("Level", "level", Object.entries(LEVELS)),
        choice("Pinned", "pinned", either),
        choice("Captured from talk", "captured", either),
        text("On or after (UTC)", "after", { type: "date" }),
        text("Before (UTC)", "before", { type: "date" }),
        text("Metadata name", "name"),
        text("Its value is", "value"),
        text("Or is at least", "gte", { placeholder: "number or date" }),
        text("And at most", "lte", { placeholder: "number or date" }),
        checkbox("Has a key", "keyed", params.get("keyed")),
        checkbox("Has a conflict", "conflicting", params.get("conflicting")),
      ),
    ),
    suggestions("tags", commonestFirst(stats.by_tag).map(([name]) => name)),
    suggestions("sources", commonestFirst(stats.by_source).map(([name]) => name)),
  );
  return filters;
}
