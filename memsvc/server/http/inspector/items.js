// The body of a review item of each kind: its texts side by side, and its actions.
//
// Each takes the page, `run`, which makes a change and draws the item again, and its live memories.
// It gives null if they no longer want a review.

import { KEPT_SECRET, bothTrue, confirmMerge, forget, holds, pin, split, update } from "./changes.js";
import { compared } from "./compare.js";
import { button, el, prose, quiet } from "./dom.js";
import { about, memoryLink, preview, when, wordsOf } from "./parts.js";

const side = (title, ...children) => el("div.side", {}, el("h3", {}, title), children);
const sides = (...children) => el("div.sides", {}, children);
const actions = (page, ...buttons) => page.mayWrite && el("div.actions", {}, buttons);

export function conflictItem(page, run, [one, other]) {
  if (!one.conflicts_with.includes(other.id)) return null;
  const pair = one.outdated_by.includes(other.id) ? [one, other] : [other, one];
  const texts = compared(...pair.map(wordsOf));
  const choice = (memory, at) =>
    side(
      at ? "Later" : ["Earlier", memory.outdated_by.length > 0 && el("span.badge.warning", {}, "probably outdated")],
      memoryLink(page, memory.id, texts[at]),
      about({ ...memory, conflicts_with: [] }),
      actions(page, button("This one holds", run(() => holds(page, memory, pair[1 - at])), "plain", `${at + 1}`)),
    );
  return [sides(pair.map(choice)), actions(page, button("Both are true", run(() => bothTrue(page, ...pair)), "plain", "b"))];
}

export async function mergeItem(page, run, [memory]) {
  if (!memory.merged_at) return null;
  const linked = (await Promise.all(memory.same_as.map((id) => page.live(id)))).filter(Boolean);
  const splitter = (part, key) => button("Split off", run(() => split(page, memory, part)), "plain", key);
  const others = [
    ...linked.map((each) => ["Linked as saying the same", wordsOf(each), about(each), { linked_id: each.id }]),
    ...otherWordings(memory).map(([text, said]) => ["Merged into it", text, saidBy(said), { text }]),
  ];
  const rows = others.map(([title, text, details, part], at) => {
    const [mine, theirs] = compared(wordsOf(memory), text);
    return sides(
      side("The memory", memoryLink(page, memory.id, mine), about(memory)),
      side(title, prose(theirs), details, actions(page, splitter(part, at === 0 && "s"))),
    );
  });
  return [
    rows.length ? rows : sides(side("The memory", memoryLink(page, memory.id, preview(memory.text)), quiet("Fading has erased the other wordings."))),
    actions(page, button("Keep merged", run(() => confirmMerge(page, memory)), "plain", "1")),
  ];
}

// Each wording that the memory does not show, with its sightings.
export function otherWordings(memory) {
  const others = memory.sightings.filter(({ text }) => text && text !== wordsOf(memory));
  return [...Map.groupBy(others, ({ text }) => text)].reverse();
}

export function saidBy(sightings) {
  const sources = new Set(sightings.map(({ source }) => source).filter(Boolean));
  return el("div.about", {}, when(sightings[0].occurred_at), [...sources].map((source) => el("bdi", {}, source)));
}

export function secretItem(page, run, [memory], listed) {
  const held = new Set([memory.id, ...memory.versions.map(({ id }) => id)]);
  const secrets = listed.secrets.filter(({ id }) => held.has(id));
  if (!secrets.length || memory.tags.includes(KEPT_SECRET)) return null;
  const found = secrets.map(({ id, kind, place, excerpt }) => {
    const parts = excerpt.split(/(\[redacted: [^\]]*\])/).map((part, at) => (at % 2 ? el("mark", {}, part) : part));
    return side(`${kind}, in its ${place}`, memoryLink(page, id, parts));
  });
  // A secret in a replaced value goes with that value, and the live one stays.
  const isOwn = secrets.some(({ id }) => id === memory.id);
  const remove = async () => forget(page, isOwn ? memory : await page.get(secrets[0].id), false);
  const keep = () => update(page, [memory], ({ tags }) => ({ tags: [...tags, KEPT_SECRET] }), `Kept, with the tag ${KEPT_SECRET}.`);
  return [
    sides(found),
    about({ ...memory, tags: [], key: "" }), // these may be the secret
    actions(
      page,
      button(isOwn ? "Forget" : "Forget the replaced value", run(remove), "danger", "f"),
      button("Keep it", run(keep), "plain", "1"),
    ),
  ];
}

export function evictionItem(page, run, [memory], listed) {
  if (!(Date.parse(memory.evicts_at) <= Date.parse(listed.evicts_at) + 86_400_000)) return null;
  const isShortened = wordsOf(memory) !== memory.text;
  const [written, left] = isShortened ? compared(wordsOf(memory), memory.text) : [null, preview(memory.text)];
  const isOverdue = Date.parse(memory.evicts_at) < Date.now();
  return [
    sides(
      side(isOverdue ? "Goes in the next pass" : ["Goes on ", when(memory.evicts_at)], memoryLink(page, memory.id, left), about(memory)),
      written && side("As it was written", prose(written)),
    ),
    actions(
      page,
      button("Pin", run(() => pin(page, memory, true)), "plain", "p"),
      button("Forget", run(() => forget(page, memory)), "danger", "f"),
    ),
  ];
}
