// One memory: what it says, what contradicts it, how it came to be, and ways to correct it.

import { pin, reinstate, split, update } from "./changes.js";
import { compared } from "./compare.js";
import { button, el, fill, heading, panel, prose, quiet } from "./dom.js";
import { draftOf, editor } from "./editor.js";
import { forget } from "./forget.js";
import { conflictItem, otherWordings, saidBy } from "./items.js";
import { act, hideNotice, keepNotice } from "./notice.js";
import { KIND_NAMES, LEVELS, about, memoryLink, when, wordsOf } from "./parts.js";
import { goBack } from "./place.js";
import { timeline } from "./timeline.js";

export async function memory(page) {
  const id = page.params.get("id") ?? "";
  const node = el("div");
  const live = async (ids) => (await Promise.all(ids.map((each) => page.live(each)))).filter(Boolean);

  async function draw() {
    const shown = await page.get(id, { timeline: true });
    const [rivals, linked] = await Promise.all([live(shown.conflicts_with), live(shown.same_as)]);
    const conflicts = rivals.map((rival) => conflictItem(page, run, [shown, rival]));
    const alike = sameThings(page, run, shown, linked);
    fill(
      node,
      heading(["Memory ", el("code", {}, shown.id)]),
      words(page, run, shown, redraw),
      conflicts.length > 0 && panel("Conflicts", el("ul.cards", {}, conflicts.map((body) => el("li.card.item", { tabindex: -1 }, body)))),
      alike.length > 0 && panel("Taken to say the same", el("ul.cards", { "aria-label": "Other wordings" }, alike)),
      el("div.grid.top", {}, panel("Timeline", timeline(page, shown, reinstater)), panel("Life", facts(shown))),
    );
  }

  async function redraw() {
    await draw();
    node.querySelector("button")?.focus({ preventScroll: true });
  }

  // A change that is refused may be so because the memory has changed, so that is drawn too.
  const run = (change) => () => act(change, redraw);
  const reinstater = (replaced) => page.mayWrite && el("div.actions", {}, button("Reinstate", run(() => reinstate(page, replaced))));

  await draw();
  return node;
}

function words(page, run, shown, redraw) {
  const section = el("section.panel");
  const isEditable = page.mayWrite && !shown.replaced_by;
  const draft = draftOf(page, shown);
  if (isEditable && draft) return fill(section, quiet("Your draft is not saved yet."), editor(page, shown, redraw));
  const edit = () => {
    hideNotice(); // an earlier "Saved." would seem to speak of this draft
    fill(section, editor(page, shown, redraw)).querySelector("textarea").focus();
  };
  const remove = async () => {
    if (!(await forget(page, [shown])) || page.signal.aborted) return;
    keepNotice();
    goBack(page.link("browse"));
  };
  const giver = (kind) =>
    button(`Make it a ${KIND_NAMES[kind]}`, run(() => update(page, [shown], () => ({ kind }), `This is now a ${KIND_NAMES[kind]}.`)));
  const successor = el("a", { href: page.link("memory", { id: shown.replaced_by }) }, "another memory");
  return fill(
    section,
    el("p.text.large", { dir: "auto" }, shown.text),
    about(shown),
    wordsOf(shown) !== shown.text && el("div.original", {}, el("h3", {}, "It has faded. As it was written:"), prose(wordsOf(shown))),
    shown.original_erased && quiet("It has faded, and its original words are gone."),
    shown.replaced_by && el("p", {}, "This is history: it was replaced by ", successor, "."),
    draft && el("div.original", {}, el("h3", {}, "Your draft was not saved:"), prose(draft.text)),
    page.mayWrite &&
      el(
        "div.actions",
        {},
        isEditable && [button("Edit", edit), button(shown.pinned ? "Unpin" : "Pin", run(() => pin(page, shown, !shown.pinned)))],
        isEditable && shown.kind === "KIND_NONE" && [giver("KIND_RULE"), giver("KIND_FACT")],
        button("Forget", () => act(remove), "danger"),
      ),
  );
}

// Its other wordings, and the memories that are linked as saying the same.
function sameThings(page, run, shown, linked) {
  const marked = (text) => compared(wordsOf(shown), text)[1];
  const splitter = (part) =>
    page.mayWrite && !shown.replaced_by && el("div.actions", {}, button("Split off", run(() => split(page, shown, part))));
  return [
    ...otherWordings(shown).map(([text, said]) => el("li.card", {}, prose(marked(text)), saidBy(said), splitter({ text }))),
    ...linked.map((each) => el("li.card", {}, memoryLink(page, each.id, marked(wordsOf(each))), about(each), splitter({ linked_id: each.id }))),
  ];
}

function facts(shown) {
  const why = shown.replaced_by ? ": it is history" : shown.pinned ? ": it is pinned" : shown.key ? ": it has a key" : "";
  const unlessUsed = (time) => (time ? [when(time), ", unless it is used"] : `never${why}`);
  const rows = [
    ["Level", LEVELS[shown.level]],
    ...(shown.fades_at && shown.fades_at === shown.evicts_at ? [] : [["Fades", unlessUsed(shown.fades_at)]]),
    ...(shown.evicts_at ? [["Is evicted", unlessUsed(shown.evicts_at)]] : []),
    ["Expires", shown.expires_at ? when(shown.expires_at) : "never"],
    ["Recorded", when(shown.recorded_at)],
    ["Last used", when(shown.last_referenced)],
    ...Object.entries(shown.metadata).map(([name, value]) => [el("code", {}, name), value]),
  ];
  return el("dl.facts", {}, rows.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}
