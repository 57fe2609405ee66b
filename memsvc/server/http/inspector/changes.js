// The changes that a person makes to memories. None of them overwrites or removes words unseen.

import { tellDone } from "./notice.js";
import { wordsOf } from "./parts.js";

const TRIES = 5;
const LABEL = /^.{0,70}/su; // the words that name a memory in a notice
export const KEPT_SECRET = "kept-secret"; // the tag of a memory whose secret may stay

export const draftName = (page, id) => `draft ${id} ${page.namespace}`;

// What became of the secrets of a write, if it had any.
export function secretsNote(kinds, isRedacted) {
  if (!kinds.length) return "";
  return ` It held a secret (${kinds.join(", ")}), which ${isRedacted ? "was redacted" : "is stored as it is"}.`;
}

// Names a memory in a notice. One that was only listed has no masked words, so its id must do.
export function subjectOf(page, { id, masked }) {
  const words = masked && wordsOf(masked);
  const start = words?.match(LABEL)[0];
  return { label: words ? `“${start}${start === words ? "" : "…"}”` : `memory ${id}`, href: page.link("memory", { id }) };
}

// Runs a change, whose failure then names the memory.
export function naming(page, memory, change) {
  return change().catch((error) => Promise.reject(Object.assign(error, { subject: subjectOf(page, memory) })));
}

export class Reworded extends Error {
  constructor(memory) {
    super("Somebody changed this memory meanwhile, so nothing was done. Read it again.");
    this.memory = memory;
  }
}

// Updates the first of the memories that the person has seen, unless what they went by has changed.
// A repeat changes the etag and nothing that matters here, so the etag is read afresh.
export const update = (page, seen, fieldsFor, done, basis = wordsOf) =>
  naming(page, seen[0], async () => {
    for (let tries = 1; ; tries++) {
      const now = await Promise.all(seen.map((each) => page.get(each.id)));
      const changed = now.find((each, at) => basis(each) !== basis(seen[at]));
      if (changed) throw new Reworded(changed);
      const [{ id, etag }, fields] = [now[0], fieldsFor(...now)];
      try {
        const request = { id, etag, ...fields, update_mask: Object.keys(fields), undoable: true };
        const { memory, secrets } = await page.change("memory/update", request);
        return tellDone(page, subjectOf(page, now[0]), done + secretsNote(secrets, memory.secrets[0]?.redacted), [memory.undo_token]);
      } catch (error) {
        if (error.code !== "ABORTED" || tries === TRIES) throw error;
      }
    }
  });

export function holds(page, right, wrong) {
  // A key goes on to the value that holds, or agents would find nothing under it.
  const fields = (mine, theirs) => ({ supersedes: [theirs.id], ...(!mine.key && theirs.key && { key: theirs.key }) });
  return update(page, [right, wrong], fields, "It holds: the other memory is now history.");
}

export const bothTrue = (page, one, other) =>
  update(page, [one, other], () => ({ both_true: [other.id] }), "Settled: both are true.");

// The live memory at the end of this one's replacements.
async function heirOf(page, memory) {
  return memory.replaced_by ? heirOf(page, await page.get(memory.replaced_by)) : memory;
}

// As `holds`, for one pair of several: settling another may have replaced either side.
export async function laterHolds(page, earlier, later) {
  const now = await page.get(later.id);
  if (await page.live(earlier.id)) await holds(page, now.replaced_by ? await heirOf(page, now) : later, earlier);
}

// Makes a replaced memory live again. Only the live memory that has it in its history can do that.
export async function reinstate(page, id) {
  const replaced = await page.get(id);
  const live = await heirOf(page, replaced);
  if (live === replaced) throw new Reworded(replaced);
  return update(page, [live], () => ({ reinstates: [id] }), `${subjectOf(page, replaced).label} is live again beside it.`);
}

export const confirmMerge = (page, memory) =>
  update(page, [memory], () => ({ confirms_merge: true }), "Merged: they say the same.", (each) => `${each.merged_at} ${each.same_as} ${wordsOf(each)}`);

export const pin = (page, memory, pinned) =>
  update(page, [memory], () => ({ pinned }), pinned ? "Pinned: it will not fade." : "Unpinned.");

export function keepSecrets(page, memory) {
  const texts = (each) => new Set([...each.sightings, ...each.versions].map(({ text }) => text));
  const basis = (each) => JSON.stringify([...texts(each), each.metadata, each.masked.secrets]);
  return update(page, [memory], () => ({ keep_secrets: true }), `Kept, with the tag ${KEPT_SECRET}.`, basis);
}

// `part` is the `text` of a wording, or a `linked_id`.
export const split = (page, memory, part) =>
  naming(page, memory, async () => {
    const reply = await page.change("memory/split", { id: memory.id, ...part, undoable: true });
    tellDone(page, subjectOf(page, memory), "Split: they are now two memories.", [reply.memory.undo_token]);
  });
