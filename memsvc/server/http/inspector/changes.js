// The changes that a person makes to memories. None of them overwrites or removes words unseen.

import { compared } from "./compare.js";
import { confirmed, el, prose, quiet } from "./dom.js";
import { tell, tellDone } from "./notice.js";
import { counted, preview, wordsOf } from "./parts.js";

const TRIES = 5;
export const KEPT_SECRET = "kept-secret"; // the tag of a memory whose secret may stay

// What became of the secrets of a write, if it had any.
export function secretsNote(kinds, isRedacted) {
  if (!kinds.length) return "";
  return ` It held a secret (${kinds.join(", ")}), which ${isRedacted ? "was redacted" : "is stored as it is"}.`;
}

export class Reworded extends Error {
  constructor(memory) {
    super("Somebody changed this memory meanwhile, so nothing was done. This is what it says now.");
    this.memory = memory;
  }
}

// Updates the first of the memories that the person has seen, unless what they went by has changed.
// A repeat changes the etag and nothing that matters here, so the etag is read afresh.
export async function update(page, seen, fieldsFor, done, basis = wordsOf) {
  for (let tries = 1; ; tries++) {
    const now = await Promise.all(seen.map((each) => page.get(each.id)));
    const changed = now.find((each, at) => basis(each) !== basis(seen[at]));
    if (changed) throw new Reworded(changed);
    const [{ id, etag }, fields] = [now[0], fieldsFor(...now)];
    try {
      const request = { id, etag, ...fields, update_mask: Object.keys(fields), undoable: true };
      const { memory, secrets } = await page.change("memory/update", request);
      return tellDone(page, memory, done + secretsNote(secrets, memory.secrets[0]?.redacted));
    } catch (error) {
      if (error.code !== "ABORTED" || tries === TRIES) throw error;
    }
  }
}

export function holds(page, right, wrong) {
  // A key goes on to the value that holds, or agents would find nothing under it.
  const fields = (mine, theirs) => ({ supersedes: [theirs.id], ...(!mine.key && theirs.key && { key: theirs.key }) });
  return update(page, [right, wrong], fields, "Settled: the other memory is now history.");
}

export const bothTrue = (page, one, other) =>
  update(page, [one, other], () => ({ both_true: [other.id] }), "Settled: both are true.");

export const confirmMerge = (page, memory) =>
  update(page, [memory], () => ({ confirms_merge: true }), "Kept merged.", (each) => each.merged_at);

export const pin = (page, memory, pinned) =>
  update(page, [memory], () => ({ pinned }), pinned ? "Pinned: it will not fade." : "Unpinned.");

// `part` is the `text` of a wording, or a `linked_id`.
export async function split(page, memory, part) {
  const reply = await page.change("memory/split", { id: memory.id, ...part, undoable: true });
  tellDone(page, reply.memory, "Split: they are now two memories.");
}

// Asks first, and again if the memory has changed since it was seen. Resolves to whether it is gone.
export async function forget(page, seen, showsWords = true) {
  for (let now = await page.get(seen.id); ; now = await page.get(seen.id)) {
    if (!(await confirmed(page.signal, "Forget this memory?", whatGoes(seen, now, showsWords), "Forget for good"))) return false;
    try {
      await page.change("memory/forget", { ids: [now.id], etag: now.etag });
      sessionStorage.removeItem(draftName(page, now.id));
      tell("The memory is forgotten.");
      return true;
    } catch (error) {
      if (error.code !== "ABORTED") throw error;
    }
  }
}

export const draftName = (page, id) => `draft ${id} ${page.namespace}`;

function whatGoes(seen, now, showsWords) {
  const sightings = now.sightings.reduce((sum, each) => sum + each.count, 0);
  const [before, after] = [seen, now].map(wordsOf);
  const warning = "This memory has changed since you loaded it. ";
  return [
    now.etag !== seen.etag &&
      el("p.problem", { role: "alert" }, warning, before === after ? "Its words are the same." : "It now says:"),
    before === after ? showsWords && prose(preview(after)) : prose(compared(before, after)[1]),
    quiet(`It goes with ${counted(sightings, "sighting")} and ${counted(now.versions.length, "earlier version")}. This cannot be undone.`),
  ];
}
