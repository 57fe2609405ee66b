// The form that corrects a memory. Its draft stays in the tab until it is saved or cancelled.

import { KEPT_SECRET, Reworded, draftName, update } from "./changes.js";
import { compared } from "./compare.js";
import { button, el, field, fill, form, problem, prose } from "./dom.js";
import { act } from "./notice.js";
import { wordsOf } from "./parts.js";
import { tagField, tagSuggestions } from "./tags.js";

export const draftOf = (page, memory) => JSON.parse(sessionStorage.getItem(draftName(page, memory.id)));

// `closed` is called once the draft is saved or given up.
export function editor(page, memory, closed) {
  const name = draftName(page, memory.id);
  const loaded = { text: wordsOf(memory), tags: memory.tags };
  const draft = draftOf(page, memory) ?? { ...loaded, base: loaded };
  const { base } = draft; // what the draft was written against
  const keep = () => sessionStorage.setItem(name, JSON.stringify({ text: text.value, tags: tags.value(), base }));
  const text = el("textarea", { name: "text", rows: 5, required: true, dir: "auto" }, draft.text);
  const tags = tagField("Tags", "tags", draft.tags, keep);
  const refusal = el("div");

  async function close() {
    sessionStorage.removeItem(name);
    await closed();
  }

  // Only what was touched is sent: a browser rewrites line ends, and others may have added tags.
  async function save() {
    const isReworded = text.value !== base.text.replace(/\r\n?/g, "\n");
    const added = tags.value().filter((tag) => !base.tags.includes(tag));
    const removed = base.tags.filter((tag) => !tags.value().includes(tag));
    const isRetagged = added.length + removed.length > 0;
    const fields = (now) => ({
      ...(isReworded && { text: text.value, source: page.author }),
      ...(isReworded && tags.value().includes(KEPT_SECRET) && { keep_secrets: true }),
      ...(isRetagged && { tags: [...now.tags.filter((tag) => !removed.includes(tag)), ...added] }),
    });
    try {
      const seen = { id: memory.id, text: base.text };
      if (isReworded || isRetagged) await update(page, [seen], fields, "Saved.", isReworded ? wordsOf : () => null);
    } catch (error) {
      return refuse(error);
    }
    await close();
  }

  function refuse(error) {
    if (!(error instanceof Reworded)) return fill(refusal, problem(error));
    const theirs = wordsOf(error.memory);
    const warning = "Somebody changed this memory meanwhile. Save again to put your draft in the place of their words:";
    fill(refusal, problem(new Error(warning)), prose(compared(base.text, theirs)[1]));
    base.text = theirs;
    keep();
  }

  const buttons = el("div.actions", {}, el("button.primary", {}, "Save"), button("Cancel", () => act(close)));
  const node = form("stack", () => act(save), field("Text", text), tags.node, tagSuggestions(page), refusal, buttons);
  node.addEventListener("input", keep);
  return node;
}
