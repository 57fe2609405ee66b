// The body of a review item of each kind: its texts side by side, and its actions.
//
// Each takes the page, `run`, which makes a change and draws the item again, and its live memories.
// It gives null if they no longer want a review. It shows only their masked words and names.

import { KEPT_SECRET, bothTrue, confirmMerge, holds, keepSecrets, pin, split } from "./changes.js";
import { compared } from "./compare.js";
import { button, el, prose, quiet } from "./dom.js";
import { forget } from "./forget.js";
import { about, memoryLink, preview, when, wordsOf } from "./parts.js";

const OLD_PLACES = ["earlier version", "replaced value", "other wording"];

const side = (title, ...children) => el("div.side", {}, el("h3", {}, title), children);
const sides = (...children) => el("div.sides", {}, children);
const actions = (page, ...buttons) => page.mayWrite && el("div.actions", {}, buttons);

// The two sides of a conflict, the earlier first.
export const inOrder = (one, other) => (one.outdated_by.includes(other.id) ? [one, other] : [other, one]);

export function conflictItem(page, run, [one, other]) {
  if (!one.conflicts_with.includes(other.id)) return null;
  const pair = inOrder(one, other);
  const texts = compared(...pair.map(({ masked }) => wordsOf(masked)));
  const choice = (memory, at) =>
    side(
      at ? "Later" : ["Earlier", memory.outdated_by.length > 0 && el("span.badge.warning", {}, "probably outdated")],
      memoryLink(page, memory.id, texts[at]),
      about({ ...memory.masked, conflicts_with: [] }),
      actions(page, button("This one holds", run(() => holds(page, memory, pair[1 - at])), "plain", `${at + 1}`)),
    );
  return [sides(pair.map(choice)), actions(page, button("Both are true", run(() => bothTrue(page, ...pair)), "plain", "b"))];
}

// What dedup only guessed to repeat a memory, as parts for `split`.
export const probableParts = (memory) => [
  ...memory.probably_same_as.map((linked_id) => ({ linked_id })),
  ...otherWordings(memory).filter(([, said]) => said[0].probable).map(([text]) => ({ text })),
];

export const probableItem = (page, run, [memory]) =>
  probableParts(memory).length ? sameItem(page, run, memory, ["Keep apart", "Merge"]) : null;

export const mergeItem = (page, run, [memory]) =>
  memory.merged_at ? sameItem(page, run, memory, ["Split off", "Keep merged"]) : null;

async function sameItem(page, run, memory, [toSplit, toConfirm]) {
  const { masked } = memory;
  const linked = (await Promise.all(memory.same_as.map((id) => page.live(id)))).filter(Boolean);
  const splitter = (part, key) => button(toSplit, run(() => split(page, memory, part)), "plain", key);
  const titled = (isProbable, otherwise) => (isProbable ? "Probably the same" : otherwise);
  const others = [
    ...linked.map(({ id, masked: other }) => {
      return [titled(memory.probably_same_as.includes(id), "Linked as saying the same"), wordsOf(other), about(other), { linked_id: id }];
    }),
    ...otherWordings(memory).map(([text, said]) => {
      const shown = said.map((sighting) => masked.sightings[memory.sightings.indexOf(sighting)]);
      return [titled(said[0].probable, "Merged into it"), shown[0].text, saidBy(shown), { text }];
    }),
  ];
  const rows = others.map(([title, text, details, part], at) => {
    const [mine, theirs] = compared(wordsOf(masked), text);
    return sides(
      side("The memory", memoryLink(page, memory.id, mine), about(masked)),
      side(title, prose(theirs), details, actions(page, splitter(part, at === 0 && "s"))),
    );
  });
  return [
    rows.length ? rows : sides(side("The memory", memoryLink(page, memory.id, preview(masked.text)), quiet("Fading has erased the other wordings."))),
    actions(page, button(toConfirm, run(() => confirmMerge(page, memory)), "plain", "1")),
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

export function secretItem(page, run, [memory]) {
  const { masked } = memory;
  if (!masked.secrets.length || memory.tags.includes(KEPT_SECRET)) return null;
  const found = masked.secrets.map(({ id, kind, place, excerpt }) => {
    const parts = excerpt.split(/(\[redacted: [^\]]*\])/).map((part, at) => (at % 2 ? el("mark", {}, part) : part));
    return side(`${kind}, in its ${place}`, memoryLink(page, id, parts));
  });
  const isOld = masked.secrets.every(({ place }) => OLD_PLACES.includes(place));
  return [
    sides(found, isOld && side("What it says now, which stays", memoryLink(page, memory.id, preview(masked.text)))),
    about(masked),
    actions(
      page,
      button(isOld ? "Forget the old words" : "Forget", run(() => forget(page, [memory], true)), "danger", "f"),
      button("Keep it", run(() => keepSecrets(page, memory)), "plain", "1"),
    ),
  ];
}

export function evictionItem(page, run, [memory], listed) {
  if (!(Date.parse(memory.evicts_at) <= Date.parse(listed.evicts_at) + 86_400_000)) return null;
  const { masked } = memory;
  const isShortened = wordsOf(memory) !== memory.text;
  const [written, left] = isShortened ? compared(wordsOf(masked), masked.text) : [null, preview(masked.text)];
  const isOverdue = Date.parse(memory.evicts_at) < Date.now();
  return [
    sides(
      side(isOverdue ? "Goes in the next pass" : ["Goes on ", when(memory.evicts_at)], memoryLink(page, memory.id, left), about(masked)),
      written && side("As it was written", prose(written)),
    ),
    actions(
      page,
      button("Pin", run(() => pin(page, memory, true)), "plain", "p"),
      button("Forget", run(() => forget(page, [memory])), "danger", "f"),
    ),
  ];
}
