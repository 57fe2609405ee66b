// The review queue: one kind at a time, an item for each thing to decide.

import { button, el, fill, heading, problem, quiet } from "./dom.js";
import { act } from "./notice.js";
import { refresh } from "./place.js";
import { KINDS, sizeOf, waiting } from "./queue.js";
import { selectionBar, selector } from "./selection.js";

const AT_ONCE = 10;

export async function review(page) {
  const found = new Map([...KINDS].map(([name, kind]) => [name, waiting(page, kind)]));
  const counts = new Map([...KINDS.keys()].map((name) => [name, el("span.count", {}, "…")]));
  for (const [name, count] of counts) found.get(name).then((queue) => fill(count, sizeOf(queue)), () => fill(count, "?"));
  const chosen = KINDS.has(page.params.get("kind")) ? page.params.get("kind") : await firstWithWork(found);
  page.params.set("kind", chosen);
  history.replaceState(history.state, "", page.link("review", { kind: chosen }));
  const tabs = [...KINDS].map(([name, { title }]) =>
    el("a", { href: page.link("review", { kind: name }), "aria-current": name === chosen && "page" }, title, " ", counts.get(name)),
  );
  const key = (name) => el("kbd", {}, name);
  return [
    heading("Review", el("span.quiet.hint", {}, key("j"), " next ", key("k"), " previous ", page.mayWrite && [key("x"), " select"])),
    el("div.tabs", { role: "navigation", "aria-label": "Kinds" }, tabs),
    await items(page, KINDS.get(chosen), await found.get(chosen), counts.get(chosen)),
  ];
}

async function firstWithWork(found) {
  for (const [name, queue] of found) if ((await queue).entries.size) return name;
  return "conflicts";
}

async function items(page, kind, queue, count) {
  const { entries } = queue;
  const nodes = new Map(); // of the entries on the screen
  const list = el("ul.cards", { "aria-label": kind.title });
  const footer = el("div.actions");
  const selection = selectionBar(list, kind.forSelection, (decision, selected) => {
    const names = selected.map((node) => node.dataset.row);
    settle(names, () => decision(page, names.map((name) => entries.get(name).shown)));
  });

  // From its memories as they are now. An entry that is settled goes.
  async function draw(name) {
    const [entry, node] = [entries.get(name), nodes.get(name)];
    const { ids, listed } = entry;
    const memories = await Promise.all(ids.map((id) => page.live(id)));
    const body = memories.every(Boolean) && (await kind.item(page, (change) => () => settle([name], change), memories, listed));
    entry.shown = memories;
    if (body) fill(node, page.mayWrite && (node.querySelector("input") ?? selector()), body);
    else {
      node.remove();
      nodes.delete(name);
      entries.delete(name);
    }
    // Settling one conflict can pass another on to the memory that holds.
    for (const memory of memories.filter((each) => each?.conflicts_with.length && ids.length > 1)) {
      for (const pair of kind.entriesOf(memory)) if (!entries.has(pair.join())) entries.set(pair.join(), { ids: pair });
    }
  }

  async function fillUp(size) {
    while (nodes.size < Math.min(size, entries.size)) {
      const names = [...entries.keys()].filter((name) => !nodes.has(name)).slice(0, size - nodes.size);
      for (const name of names) nodes.set(name, list.appendChild(el("li.card.item", { "data-row": name, tabindex: -1 })));
      await Promise.all(names.map(draw));
    }
    fill(count, sizeOf(queue));
    selection.count();
    if (nodes.size < entries.size) fill(footer, button("Show more", more));
    else if (queue.token) fill(footer, button("Look further", more), el("span.quiet", {}, "Not every memory has been checked yet."));
    else fill(footer, !nodes.size && el("p.done", { tabindex: -1 }, kind.none));
  }

  async function more() {
    const { size } = nodes;
    fill(footer, quiet("Looking…"));
    try {
      if (size === entries.size) await queue.readOn();
      await fillUp(size + AT_ONCE);
    } catch (error) {
      fill(footer, problem(error), button("Try again", refresh));
    }
    (list.children[size] ?? footer.lastChild ?? list.lastChild).focus();
  }

  // Makes a change to these entries, and draws again all that it may have reached.
  function settle(names, change) {
    const reached = names.flatMap((name) => entries.get(name).shown).flatMap((memory) => [memory.id, ...memory.same_as]);
    const [first, { size }, focused] = [nodes.get(names[0]), nodes, document.activeElement];
    const at = [...list.children].indexOf(first);
    return act(change, async () => {
      const hasMovedOn = ![focused, document.body].includes(document.activeElement); // while the change was slow
      const touched = [...nodes.keys()].filter((name) => entries.get(name).ids.some((id) => reached.includes(id)));
      list.ariaBusy = "true";
      try {
        await Promise.all(touched.map(draw));
        await fillUp(Math.max(size, AT_ONCE));
      } finally {
        list.ariaBusy = "false";
      }
      if (!hasMovedOn) (nodes.get(names[0]) ?? list.children[at] ?? list.lastChild ?? footer.firstChild).focus();
    });
  }

  await fillUp(Math.max(page.place.rows, AT_ONCE));
  list.firstChild?.setAttribute("data-first", "");
  return [(entries.size > 0 || queue.token) && quiet(kind.about), page.mayWrite && selection.node, list, footer];
}
