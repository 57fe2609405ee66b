// A field for several tags. Each is a chip of its own, so a tag may hold any character.

import { el, fill, input, suggestions } from "./dom.js";
import { commonestFirst } from "./parts.js";

// Enter adds what is typed, and then `changed` is called.
export function tagField(label, name, initial, changed) {
  let tags = [...initial];
  const chips = el("span.chips");
  const typed = input(name, "", { list: "tags", "aria-label": label, keydown: addOnEnter });
  const value = () => [...new Set([...tags, typed.value.trim()].filter(Boolean))];

  function set(next) {
    tags = next;
    draw();
    typed.focus();
    changed();
  }

  function addOnEnter(event) {
    if (event.key !== "Enter" || event.isComposing || !typed.value.trim()) return;
    event.preventDefault();
    const next = value();
    typed.value = "";
    set(next);
  }

  function draw() {
    const remover = (tag) =>
      el("button", { type: "button", "aria-label": `Remove ${tag}`, click: () => set(tags.filter((each) => each !== tag)) }, "×");
    fill(chips, tags.map((tag) => el("span.badge.tag", {}, el("bdi", {}, tag), remover(tag))));
  }

  draw();
  return { node: el("div.field", {}, el("span", {}, label), el("div.tags", {}, chips, typed)), value };
}

// The datalist `tags`. A form does not wait for it, and works without it.
export function tagSuggestions(page) {
  const holder = el("div", { hidden: true });
  const suggest = (stats) => fill(holder, suggestions("tags", commonestFirst(stats.by_tag).map(([name]) => name)));
  page.call("memory/stats").then(suggest, () => null);
  return holder;
}
