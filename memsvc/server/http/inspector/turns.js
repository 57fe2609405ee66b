// Conversations as Remember keeps them: the list, and the turns of one. A click on a sentence makes it a rule.

import { fetchPages } from "./api.js";
import { naming, subjectOf } from "./changes.js";
import { button, el, fill, problem, quiet } from "./dom.js";
import { act, tellDone } from "./notice.js";
import { KIND_NAMES, about, preview, when, wordsOf } from "./parts.js";
import { focusRow } from "./place.js";

const SCANNED = 1000; // turns at a time, to find their conversations
const READ = 200; // memories of one conversation at a time
const BETWEEN_SENTENCES = /((?<=[.!?])(?<!^\s*\d+\.)\s+|(?<=[。！？])|\s*\n\s*)/m; // a list's "2." ends none
const DOUBLE_CLICK = 400; // milliseconds within which a second click selects a word

export const turnLink = (page, turn) =>
  el("a", { href: page.link("session", { id: turn.session_id, turn: turn.id }) }, "in its conversation");

// A list of the cards that `cardsOf` makes of all the memories that are read so far, or null if there are none.
async function growing(page, label, request, cardsOf, isEnough = () => true) {
  const [list, footer] = [el("ol.cards", { "aria-label": label }), el("div.actions")];
  const memories = [];
  let token = "";

  async function read() {
    const found = await fetchPages(page, "memory/list", request, "memories", request.page_size, token);
    fill(list, await cardsOf([...memories, ...found.items]));
    memories.push(...found.items);
    token = found.token;
    fill(footer, token && button("Show more", more));
  }

  async function more() {
    const { length } = list.children;
    fill(footer);
    try {
      do await read();
      while (token && list.children.length === length);
      focusRow(list.children[length] ?? list.lastChild);
    } catch (error) {
      fill(footer, problem(error), button("Try again", more));
    }
  }

  do await read();
  while (token && (list.children.length < page.place.rowsOf(label) || !isEnough(memories)));
  return list.children.length || token ? [list, footer] : null;
}

export function conversations(page) {
  const card = ([id, turns]) =>
    el(
      "li.card",
      { "data-row": `conversation ${id}` },
      el("a.text", { href: page.link("session", { id }), dir: "auto" }, id),
      el("p.quiet.opening", { dir: "auto" }, preview(turns.findLast((turn) => !turn.turn_ids.length)?.text ?? turns[0].text)),
      el("div.about", {}, el("span", {}, "last turn ", when(turns[0].occurred_at))),
    );
  const cardsOf = (turns) => [...Map.groupBy(turns, (turn) => turn.session_id)].filter(([id]) => id).map(card);
  return growing(page, "Conversations", { captured: true, latest_first: true, page_size: SCANNED }, cardsOf);
}

export async function turns(page, session_id) {
  const wanted = page.params.get("turn");
  const originals = new Map(); // of the turns that have faded, which a listing gives short

  async function inFull(turn) {
    if (turn.level === "LEVEL_FULL" || turn.original_erased) return turn;
    if (!originals.has(turn.id)) originals.set(turn.id, await page.live(turn.id));
    return originals.get(turn.id) ?? turn;
  }

  async function cardsOf(memories) {
    const ids = new Set(memories.map(({ id }) => id));
    const spoken = await Promise.all(memories.filter((each) => !each.turn_ids.some((id) => ids.has(id))).map(inFull));
    const statementsOf = (turn) => memories.filter((each) => each.id === turn.id || each.turn_ids.includes(turn.id));
    return spoken.map((turn) => turnCard(page, turn, statementsOf(turn), turn.id === wanted));
  }

  const hasWanted = (memories) => !wanted || memories.some(({ id }) => id === wanted);
  const shown = await growing(page, "Turns", { session_id, page_size: READ }, cardsOf, hasWanted);
  return shown && [quiet("What was noted as lasting is marked.", page.mayWrite && " Click a sentence to make it a rule."), shown];
}

// `noted` has the memories that hold words of the turn.
function turnCard(page, turn, noted, isWanted) {
  const card = el("li.card.turn", { "data-row": turn.id, "data-target": isWanted });
  const [quote, own] = parted(turn);

  async function makeRule(text, at) {
    const { memory, split } = await page.change("memory/split", { id: turn.id, text, kind: "KIND_RULE", undoable: true });
    tellDone(page, subjectOf(page, (await page.live(split.id)) ?? split), "This is now a rule.", [memory.undo_token]);
    noted = [...noted.filter(({ id }) => id !== split.id), split];
    draw();
    card.querySelector(".text").childNodes[at].focus({ preventScroll: true });
  }

  function draw() {
    const lasting = noted.filter(({ kind }) => KIND_NAMES[kind]);
    const sentence = (text, at) => {
      const kind = KIND_NAMES[lasting.findLast((each) => each.text.includes(text))?.kind];
      const press = page.mayWrite && !turn.original_erased && (() => act(() => naming(page, turn, () => makeRule(text, at))));
      return el(kind ? "mark" : "span", { title: kind, ...(press && pressable(press)) }, text);
    };
    const words = own.split(BETWEEN_SENTENCES).filter(Boolean).map((part, at) => (part.trim() ? sentence(part, at) : part));
    const details = about({ ...turn, source: "", kind: "", captured: false });
    const kinds = [...new Set(lasting.map(({ kind }) => KIND_NAMES[kind]))].sort();
    details.append(el("a", { href: page.link("memory", { id: turn.id }) }, "memory"), ...kinds.map((kind) => el("span.badge", {}, kind)));
    fill(card, el("h3", {}, el("bdi", {}, turn.source)), quote && el("blockquote", { dir: "auto" }, quote), el("p.text", { dir: "auto" }, words), details);
  }

  draw();
  return card;
}

// The question that a turn quotes, and its speaker's own words without the name that leads them.
function parted(turn) {
  const [text, name] = [wordsOf(turn), `${turn.source}:`];
  const quote = text.slice(0, Math.max(text.indexOf(`\n${name}`), 0));
  const rest = text.slice(quote.length).trim();
  return [quote, rest.startsWith(name) ? rest.slice(name.length).trim() : rest];
}

// A button element cannot wrap within a line of text. Selecting words, by a drag or a double click, is no press.
const pressable = (press) => ({
  role: "button",
  tabindex: 0,
  click: () => setTimeout(() => getSelection().isCollapsed && press(), DOUBLE_CLICK),
  keydown: (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (!event.repeat) press();
  },
});
