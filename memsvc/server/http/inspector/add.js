// Writes a memory as an agent would, and says what dedup made of it.

import { draftName, secretsNote } from "./changes.js";
import { checkbox, el, field, form, heading, input, quiet } from "./dom.js";
import { act, dropFailure, keepNotice, tell } from "./notice.js";
import { refuse } from "./refusal.js";
import { tagField, tagSuggestions } from "./tags.js";

const OUTCOMES = {
  OUTCOME_STORED: "Stored as a new memory.",
  OUTCOME_DUPLICATE: "This memory already said that, and has gained a sighting.",
  OUTCOME_MERGED: "Merged into this memory, which said a part of it.",
  OUTCOME_REPLACED: "Stored. The key's earlier value is now history.",
};

export function add(page) {
  if (!page.mayWrite) return [heading("Add a memory"), quiet("This key may only read.")];
  const name = draftName(page, "new");
  const draft = JSON.parse(sessionStorage.getItem(name)) ?? { tags: [], source: page.author };
  const entry = () => {
    const { text, source, key, pinned } = node.elements;
    return { text: text.value.trim(), source: source.value.trim(), key: key.value.trim(), pinned: pinned.checked, tags: tags.value() };
  };
  const keep = () => sessionStorage.setItem(name, JSON.stringify(entry()));
  const tags = tagField("Tags", "tags", draft.tags, keep);
  const subject = { label: "your new memory", href: page.link("add") };

  async function save() {
    const sent = sessionStorage.getItem(name);
    try {
      const [{ id, outcome, secrets, redacted }] = (await page.change("memory/store", { entries: [entry()] })).results;
      dropFailure(subject);
      tell(OUTCOMES[outcome], secretsNote(secrets, redacted));
      if (sessionStorage.getItem(name) !== sent) return; // more was typed meanwhile, so the draft stays
      sessionStorage.removeItem(name);
      if (page.signal.aborted) return;
      keepNotice();
      location.hash = page.link("memory", { id });
    } catch (error) {
      refuse(node, Object.assign(error, { subject }));
    }
  }

  const node = form(
    "stack.panel",
    () => act(save),
    field("Text", el("textarea", { name: "text", rows: 4, required: true, dir: "auto", "data-first": true }, draft.text)),
    tags.node,
    el("div.fields", {}, field("Source", input("source", draft.source)), field("Key, for a fact that changes", input("key", draft.key))),
    checkbox("Pin it, so that it never fades", "pinned", draft.pinned),
    tagSuggestions(page),
    el("div.actions", {}, el("button.primary", {}, "Add")),
  );
  node.addEventListener("input", keep);
  return [heading("Add a memory"), node];
}
