// What wants a person's review, by kind. The server finds each kind, so the store is never read into the page.

import { KEPT_SECRET, bothTrue, confirmMerge, keepSecrets, laterHolds, pin, split } from "./changes.js";
import { forget } from "./forget.js";
import { conflictItem, evictionItem, inOrder, mergeItem, probableItem, probableParts, secretItem } from "./items.js";
import { number } from "./parts.js";
import { oneByOne } from "./selection.js";

const DAYS = 30; // how recent a merge is, and how near an eviction
const MOST = 200; // memories of one kind that are read at once
const fromNow = (days) => new Date(Date.now() + days * 86_400_000).toISOString();
const by = (field, sign) => (a, b) => sign * (Date.parse(a[field]) - Date.parse(b[field]));

// An entry is the ids of the memories that one item shows.
const alone = (memory) => [[memory.id]];
export const pairsOf = (memory) => memory.conflicts_with.map((other) => [memory.id, other].sort());

const MEMORIES = ["memory", "memories"];

async function keepApart(page, memory) {
  for (const part of probableParts(memory)) await split(page, memory, part);
}

export const KINDS = new Map(
  Object.entries({
    conflicts: {
      title: "Conflicts",
      about: "Agents get both sides, the later first, until one holds. The other can be reinstated from its timeline.",
      none: "No conflicts are open.",
      filters: () => ({ conflicting: true, latest_first: true }),
      entriesOf: pairsOf,
      item: conflictItem,
      forSelection: {
        "The later holds": oneByOne(["conflict"], "Settled: the later holds.", (page, ...pair) => laterHolds(page, ...inOrder(...pair))),
        "Both are true": oneByOne(["conflict"], "Settled: both are true.", bothTrue),
      },
    },
    probable: {
      title: "Probable merges",
      about: "These probably say the same. Agents get both wordings until you merge them or keep them apart.",
      none: "No probable merge waits for a decision.",
      filters: () => ({ probable_merge: true, newest_first: true }),
      entriesOf: alone,
      item: probableItem,
      forSelection: {
        Merge: oneByOne(["probable merge"], "Merged.", confirmMerge),
        "Keep apart": oneByOne(["probable merge"], "Kept apart.", keepApart),
      },
    },
    merges: {
      title: "Recent merges",
      about: `Dedup took these for one fact in the last ${DAYS} days. Split any that say different things.`,
      none: "No recent merge waits for a look.",
      filters: () => ({ merged_after: fromNow(-DAYS), probable_merge: false, newest_first: true }),
      order: by("merged_at", -1),
      entriesOf: alone,
      item: mergeItem,
      forSelection: { "Keep merged": oneByOne(["merge"], "Kept merged.", confirmMerge) },
    },
    secrets: {
      title: "Secrets",
      about: "Revoke each secret, then forget the words that hold it and run memsvc compact. To keep the rest of a text, first edit the secret out.",
      none: "No memory holds a secret. To check sessions too, run memsvc scan.",
      filters: () => ({ with_secrets: true, exclude_tags: [KEPT_SECRET], newest_first: true }),
      entriesOf: alone,
      item: secretItem,
      forSelection: {
        Forget: (page, selected) => forget(page, selected.flat(), true),
        Keep: oneByOne(MEMORIES, `Kept, with the tag ${KEPT_SECRET}.`, keepSecrets),
      },
    },
    evictions: {
      title: "Soon evicted",
      about: `Unless they are used or pinned, these go within ${DAYS} days.`,
      none: `Nothing will be evicted in the next ${DAYS} days.`,
      filters: () => ({ evicted_before: fromNow(DAYS) }),
      order: by("evicts_at", 1),
      entriesOf: alone,
      item: evictionItem,
      forSelection: {
        Pin: oneByOne(MEMORIES, "Pinned.", (page, memory) => pin(page, memory, true)),
        Forget: (page, selected) => forget(page, selected.flat()),
      },
    },
  }),
);

class Queue {
  entries = new Map(); // by name, each with the memory as it was listed
  token = ""; // where the server would go on looking

  constructor(page, kind) {
    Object.assign(this, { page, kind, filters: kind.filters() });
  }

  // One call, so that opening a view never makes the server read the whole of a large store.
  async read() {
    const { page, kind, filters, entries } = this;
    const { memories, next_page_token } = await page.call("memory/list", { ...filters, page_size: MOST, page_token: this.token });
    for (const listed of kind.order ? memories.sort(kind.order) : memories) {
      for (const ids of kind.entriesOf(listed)) entries.set(ids.join(), { ids, listed });
    }
    this.token = next_page_token;
    return this;
  }

  // Until it has found more, or has reached the end.
  async readOn() {
    for (const { size } = this.entries; this.token && this.entries.size === size; ) await this.read();
  }
}

export const waiting = (page, kind) => new Queue(page, kind).read();
export const sizeOf = ({ entries, token }) => number(entries.size) + (token ? "+" : "");
