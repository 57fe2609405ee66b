// The opening view: the briefing that an agent gets, with the turn behind each line, and what wants a review.

import { Reworded, update } from "./changes.js";
import { button, el, field, fill, form, heading, input, numeric, quiet } from "./dom.js";
import { act } from "./notice.js";
import { about, addLink, counted, firstSteps, memoryLink, number, preview, wordsOf } from "./parts.js";
import { go } from "./place.js";
import { KINDS, sizeOf, waiting } from "./queue.js";
import { tagSuggestions } from "./tags.js";
import { turnLink } from "./turns.js";

// For each: its title, and the button that takes a line out of it.
const SECTIONS = {
  SECTION_PINNED: ["Pinned and keyed"],
  SECTION_RULES: ["Rules", "This is no rule"],
  SECTION_USER: ["About the user", "Leave this out"],
  SECTION_FACTS: ["Facts and fixes", "Leave this out"],
  SECTION_HANDOFF: ["Last session"],
};
const MOST_QUOTED = 200; // turns, each of which takes a call
// Of a turn, on each side of its statement: whole words, up to 120 characters.
const [WORDS_BEFORE, WORDS_AFTER] = [/(?<!\S).{0,120}$/su, /^.{0,120}(?!\S)/su];

export async function overview(page) {
  const [budget, tag] = [page.budget(), page.params.get("tag")];
  const { memories, stats } = await page.call("memory/brief", { max_tokens: budget, tags: tag && [tag] });
  const title = heading("What the agent is told", addLink(page));
  if (!stats.returned && !(await page.call("memory/list", { page_size: 1 })).memories.length) return [title, firstSteps(page)];
  const turns = await turnsOf(page, memories);
  const outcome = stats.returned ? counted(stats.returned, "memory", "memories") : `Nothing came back: ${stats.note}.`;
  const leftOut = stats.returned && stats.did_not_fit ? ` · ${number(stats.did_not_fit)} more did not fit` : "";
  const sections = Object.entries(SECTIONS).map(([section, [name, dismissal]]) => {
    const lines = memories.filter((memory) => memory.section === section);
    const cards = lines.map((memory) => line(page, memory, turns.get(memory.turn_ids[0]), dismissal));
    return cards.length > 0 && el("section.lines", {}, el("h2", {}, name), el("ol", { "aria-label": `Briefing: ${name}` }, cards));
  });
  return [
    title,
    el("div.tabs", { role: "navigation", "aria-label": "To review" }, [...KINDS].map(([name, kind]) => tile(page, name, kind))),
    el(
      "details.budget",
      { open: page.params.has("budget") },
      el("summary", {}, `${number(stats.token_count)} of ${counted(budget, "token")} · ${outcome}${leftOut}`),
      form(
        "row",
        (values) => go(page.link("overview", values)),
        field("Token budget", numeric("budget", budget, 1, 1e6, 1)),
        field("Tag", input("tag", tag, { list: "tags" })),
        tagSuggestions(page),
        el("button.primary", {}, "Brief"),
      ),
    ),
    sections,
    quiet("Is a rule missing? Open its conversation in ", el("a", { href: page.link("sessions") }, "Sessions"), " and click the sentence."),
  ];
}

function tile(page, name, kind) {
  const count = el("strong.count", {}, "…");
  const node = el("a.tile", { href: page.link("review", { kind: name }) }, kind.title, " ", count);
  waiting(page, kind).then(
    (queue) => {
      fill(count, sizeOf(queue));
      node.classList.toggle("waiting", queue.entries.size > 0);
    },
    () => fill(count, "?"),
  );
  return node;
}

// By id. A briefing masks secrets, so its turns do too.
async function turnsOf(page, memories) {
  const ids = [...new Set(memories.flatMap((memory) => memory.turn_ids.slice(0, 1)))].slice(0, MOST_QUOTED);
  return new Map(await Promise.all(ids.map(async (id) => [id, (await page.live(id))?.masked])));
}

function line(page, memory, turn, dismissal) {
  const isFromTalk = memory.session_id && (memory.captured || memory.turn_ids.length > 0);
  const details = about({ ...memory, captured: false, kind: memory.kind === "KIND_FIX" && memory.kind });
  if (isFromTalk) details.append(turnLink(page, turn ?? memory));
  const words = el("div", {}, memoryLink(page, memory.id, preview(memory.text)), turn && quotation(turn, memory), details);
  const card = el("li", { "data-row": memory.id }, words);
  if (dismissal && page.mayWrite) card.append(button(dismissal, () => act(() => dismiss(page, memory, card))));
  return card;
}

// The words of the turn around the statement, which ends with words of that turn.
function quotation(turn, statement) {
  const [text, said] = [wordsOf(turn), statement.text.split(`${statement.source}: `).at(-1)];
  const at = text.indexOf(said);
  if (at < 0) return el("blockquote", { dir: "auto" }, preview(text));
  const [before, after] = [text.slice(0, at), text.slice(at + said.length)];
  const [[lead], [trail]] = [before.match(WORDS_BEFORE) ?? [""], after.match(WORDS_AFTER) ?? [""]];
  const [start, end] = [[lead !== before && "… ", lead], [trail, trail !== after && " …"]];
  return el("blockquote", { dir: "auto" }, start, el("mark", {}, said), end);
}

// The line stays where it is, struck out, so that no other slides under the pointer.
async function dismiss(page, memory, card) {
  const isAltered = memory.shortened || memory.text.includes("***");
  const saysTheSame = (now) => isAltered || [now.text, wordsOf(now)].some((text) => memory.text.startsWith(text));
  if (card.matches(".dismissed")) return;
  try {
    await update(page, [memory], () => ({ kind: "KIND_NONE" }), "The agent is no longer told this.", saysTheSame);
  } catch (error) {
    if (error instanceof Reworded) fill(card.querySelector(".text"), preview((memory.text = wordsOf(error.memory.masked))));
    throw error;
  }
  card.classList.add("dismissed");
}
