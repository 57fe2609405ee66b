/** Chooses the memories for a model's turn, as memsvc/integrations/user_memory.py does. */

import type { Client } from "./client.js";
import type { CallOptions } from "./connection.js";
import { BriefRequest, type Memory, type RecallRequest } from "./generated/memsvc/v1/memory.js";
import type { Input } from "./requests.js";

export type RecallOptions = Omit<Input<RecallRequest>, "namespace" | "query">;

interface Turn {
  namespace: string;
  query: string;
  /** The words of each message that the model sees. */
  history: string[];
  profileShare?: number;
}

export const PROFILE_SHARE = 0.6;
const PROFILE_KINDS = ["KIND_RULE", "KIND_USER"] as const;
// A briefing prefers what is recent or often said. What it does harm to ignore is sought by meaning.
const NEEDS = {
  query: "I am allergic. I have a medical condition. I can't eat some foods.",
  minRelevance: 0.2,
  recencyWeight: 0,
  oldestFirst: true,
  peek: true,
  maskSecrets: true,
};
const NEEDS_KINDS = ["KIND_USER", "KIND_FACT"] as const;
const NEEDS_TOKENS = 80; // two lines, or else half of the profile, if that is more
const MAX_TOKENS = 1000;
// Without minRelevance, unrelated memories would fill the budget. The overhead is an id and a date.
// Being injected is no use of a memory.
const DEFAULTS = { minRelevance: 0.3, overheadPerMemory: 25, peek: true, maskSecrets: true };
const QUERY_END = 2700; // characters: two ends fit the 16 KiB of a query, in any script
const SENTENCE_BREAK = /(?<=[.!?])\s+|(?<=[。！？])|[[\]\n]/;

/**
 * The user's profile, then what the query recalls, in one budget and without what the history shows
 * anyway. The profile does not depend on the query, so the first lines stay the same.
 */
export async function memoriesFor(
  client: Client,
  { namespace, query, history, profileShare = PROFILE_SHARE }: Turn,
  options: RecallOptions | undefined,
  call: CallOptions,
): Promise<Memory[]> {
  const request = { ...DEFAULTS, ...options, namespace };
  const budget = request.maxTokens || MAX_TOKENS;
  const overhead = request.overheadPerMemory ?? 0;
  const read = new Set(history.flatMap(sentences));
  const isUnread = ({ captured, text }: Memory) =>
    !(captured && sentences(text).every((each) => read.has(each)));

  const briefed = await profileOf(client, request, Math.floor(profileShare * budget), call);
  const profile = briefed.filter(isUnread);
  const maxTokens = budget - costOf(profile, overhead);
  if (!query || maxTokens <= overhead) return profile;

  const excludeIds = [...(request.excludeIds ?? []), ...briefed.map(({ id }) => id)];
  const recall = { ...request, query: bothEnds(query), maxTokens, excludeIds };
  const found = await client.recall(recall, call).toArray();
  const statements = new Set(profile.flatMap(({ text }) => sentences(text)));
  const others = found.map((memory) => withoutStatements(memory, statements));
  return [...profile, ...others.filter(isUnread)];
}

/** Half of a surrogate pair, as a cut leaves it, would have the request refused. */
export function wellFormed(text: string): string {
  return Buffer.from(text).toString();
}

/** The user's rules and the facts about them, under the filters of the recall. */
async function profileOf(
  client: Client,
  recall: Input<RecallRequest>,
  maxTokens: number,
  call: CallOptions,
): Promise<Memory[]> {
  const isAllowed = (kind: Memory["kind"]) => !recall.kinds?.length || recall.kinds.includes(kind);
  const kinds = PROFILE_KINDS.filter(isAllowed);
  const overhead = recall.overheadPerMemory ?? 0;
  if (!kinds.length || maxTokens <= overhead) return [];
  const fields = BriefRequest.create();
  const shared = Object.fromEntries(Object.entries(recall).filter(([name]) => name in fields));
  const share = Math.max(Math.floor(maxTokens / 2), Math.min(maxTokens, NEEDS_TOKENS));
  const sought = { ...shared, ...NEEDS, kinds: NEEDS_KINDS.filter(isAllowed), maxTokens: share };
  const found = isAllowed("KIND_USER") ? await client.recall(sought, call).toArray() : [];
  const needs = found.map((memory): Memory => ({ ...memory, section: "SECTION_USER" }));

  const excludeIds = [...(recall.excludeIds ?? []), ...needs.map(({ id }) => id)];
  const rest = { ...shared, kinds, excludeIds, maxTokens: maxTokens - costOf(needs, overhead) };
  const briefed = rest.maxTokens > overhead ? await client.brief(rest, call).toArray() : [];
  const isAboutUser = ({ section }: Memory) => section === "SECTION_USER";
  const rules = briefed.filter((each) => !isAboutUser(each));
  const profile = [...rules, ...needs, ...briefed.filter(isAboutUser)];
  // Lists of ids would overrun the budget, and `outdatedBy` says enough.
  return profile.map((memory) => ({ ...memory, conflictsWith: [] }));
}

function costOf(memories: Memory[], overhead: number): number {
  return memories.reduce((sum, { tokens }) => sum + tokens + overhead, 0);
}

/** A captured turn without these sentences. Its text may become empty. */
function withoutStatements(memory: Memory, statements: Set<string>): Memory {
  const repeated = sentences(memory.text).filter((each) => statements.has(each));
  if (!memory.captured || !repeated.length) return memory;
  const text = repeated.reduce((left, each) => left.replace(each, ""), memory.text);
  return { ...memory, text: text.trim(), shortened: true };
}

/** The sentences of a message, or of all the wordings of a memory, without the speakers' roles. */
function sentences(text: string): string[] {
  const parts = text.split(SENTENCE_BREAK).map((each) => each.trim());
  return parts.map((each) => each.replace(/^(?:user|assistant):(?: |$)/, "")).filter(Boolean);
}

/** The question in a long message is at one of its ends. */
function bothEnds(text: string): string {
  if (text.length <= 2 * QUERY_END) return text;
  return wellFormed(`${text.slice(0, QUERY_END)}\n${text.slice(-QUERY_END)}`);
}
