// The form that corrects a memory. Its draft stays in the tab until it is saved or cancelled.

import { KEPT_SECRET, Reworded, draftName, update } from "./changes.js";
import { compared } from "./compare.js";
import { button, checkbox, el, field, form, prose } from "./dom.js";
import { act } from "./notice.js";
import { wordsOf } from "./parts.js";
import { refuse } from "./refusal.js";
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
  // The earlier decision was about the earlier words, so it is asked for again.
  const keeps = memory.tags.includes(KEPT_SECRET) && checkbox("Keep the secrets in this text too: store and brief them as they are", "keeps");

  async function close() {
    sessionStorage.removeItem(name);
    await closed();
  }

  // Only what was touched is sent: a browser rewrites line ends, and others may have added tags.
  async function save() {
    const [sent, words, chosen] = [sessionStorage.getItem(name), text.value, tags.value()];
    const isReworded = words !== base.text.replace(/\r\n?/g, "\n");
    const added = chosen.filter((tag) => !base.tags.includes(tag));
    const removed = base.tags.filter((tag) => !chosen.includes(tag));
    const isRetagged = added.length + removed.length > 0;
    const keepsSecrets = node.elements.keeps?.checked && !removed.includes(KEPT_SECRET);
    const dropped = isReworded && !keepsSecrets ? [...removed, KEPT_SECRET] : removed; // sending that tag would keep them
    const fields = (now) => ({
      ...(isReworded && { text: words, source: page.author }),
      ...(isReworded && keepsSecrets && { keep_secrets: true }),
      ...(isRetagged && { tags: [...now.tags.filter((tag) => !dropped.includes(tag)), ...added] }),
    });
    try {
      const seen = { id: memory.id, text: base.text, masked: memory.masked };
      if (isReworded || isRetagged) await update(page, [seen], fields, "Saved.", isReworded ? wordsOf : () => null);
    } catch (error) {
      return refused(error);
    }
    if (sessionStorage.getItem(name) === sent) return close();
    // More was typed meanwhile, so the draft stays, now written against what was saved.
    Object.assign(base, { text: words, tags: chosen });
    sessionStorage.setItem(name, JSON.stringify({ ...draftOf(page, memory), base }));
  }

  function refused(error) {
    if (!(error instanceof Reworded && node.isConnected)) return refuse(node, error);
    const theirs = wordsOf(error.memory);
    const warning = "Somebody changed this memory meanwhile. Save again to put your draft in the place of their words:";
    refuse(node, new Error(warning), prose(compared(base.text, theirs)[1]));
    base.text = theirs;
    keep();
  }

  const buttons = el("div.actions", {}, el("button.primary", {}, "Save"), button("Cancel", () => act(close)));
  const node = form("stack", () => act(save), field("Text", text), keeps, tags.node, tagSuggestions(page), buttons);
  node.addEventListener("input", keep);
  return node;
}
