// Plays the part that the tests name, with the packed client, and prints what it saw as JSON.
import { readFileSync } from "node:fs";

import * as memsvc from "memsvc";

const job = JSON.parse(readFileSync(0, "utf8"));
const options: memsvc.Options = {
  address: job.address,
  namespace: job.namespace,
  apiKey: job.key,
  timeoutMs: job.timeout_ms,
  tls: job.ca ? { ca: job.ca } : job.tls,
};
let memory: memsvc.Client;

const KINDS = {
  INVALID_ARGUMENT: memsvc.InvalidArgumentError,
  NOT_FOUND: memsvc.NotFoundError,
  ABORTED: memsvc.AbortedError,
  OUT_OF_RANGE: memsvc.OutOfRangeError,
  UNAUTHENTICATED: memsvc.UnauthenticatedError,
  UNAVAILABLE: memsvc.UnavailableError,
  DEADLINE_EXCEEDED: memsvc.DeadlineExceededError,
  CANCELLED: memsvc.CancelledError,
};

/** The kind of error, told by its class, and the field that it names. */
async function failure(action: () => Promise<unknown>): Promise<string> {
  try {
    await action();
    return "OK";
  } catch (error) {
    const [code] = Object.entries(KINDS).find(([, kind]) => error instanceof kind) ?? [];
    if (!(error instanceof memsvc.MemsvcError) || error.code !== code) throw error;
    return code === "INVALID_ARGUMENT" ? `${code} ${error.message.split(":")[0]}` : code;
  }
}

const tags = ["fact"] as const; // a request takes read-only arrays
const store = (...texts: string[]) =>
  memory.store({ entries: texts.map((text) => ({ text, tags })) });

const texts = async (found: memsvc.Items<memsvc.Memory>) =>
  (await found.toArray()).map((each) => each.text).sort();

const parts: Record<string, () => Promise<unknown>> = {
  async scenario() {
    const occurredAt = new Date(job.occurred_at);
    const stored = await memory.store({
      entries: job.facts.map((text: string) => ({ text, occurredAt })),
    });
    const again = await memory.store({ entries: [{ text: job.facts[0], occurredAt }] });
    const recall = memory.recall({ query: job.query, maxTokens: job.max_tokens });
    const recalled = await recall.toArray();
    const elsewhere = { namespace: "empty", alsoRead: [job.namespace], query: job.facts[2] };
    const inOrder = await memory.recall({ ...elsewhere, oldestFirst: true }).toArray();

    const held = `held-${job.namespace}`;
    await memory.store({ namespace: held, entries: [{ text: job.facts[0] }] });
    let first;
    for await (first of memory.recall({ namespace: held, query: job.query })) break;
    await memory.stats({ namespace: held });

    const { id } = stored.results[0];
    const forgotten = await memory.forget({ ids: [id] });
    const stranger = memsvc.connect({ ...options, apiKey: "wrong" });
    const sessionId = "chat";
    await memory.createSession({ sessionId, options: { window: 2 } });
    await memory.appendMessages({
      sessionId,
      messages: job.messages.map((content: string) => ({ role: "user", content })),
    });
    const view = await memory.viewSession({ sessionId });
    return {
      stored: stored.results.map((result) => result.outcome),
      duplicate: [again.results[0].outcome, again.results[0].id === id, again.totalMemories],
      recalled: recalled.map((each) => [each.text, each.tokens, each.occurredAt?.toISOString()]),
      token_count: recall.stats.tokenCount,
      in_order: inOrder.map((each) => [each.text, each.namespace === job.namespace]),
      before_cancel: first?.text,
      forgotten: [forgotten.removed, await failure(() => memory.get({ id }))],
      bad_request: await failure(() => memory.recall({ query: "" }).toArray()),
      wrong_key: await failure(() => stranger.stats()),
      session: view.messages.map((message) => message.content),
    };
  },

  async rest() {
    const { results } = await store("one", "two", "three");
    const { id } = results[0];
    await memory.update({ id, pinned: true });
    const kept = await memory.get({ id });
    const cleared = await memory.update({ id, tags: [] });
    await store("two ");
    const { split } = await memory.split({ id: results[1].id, text: "two " });
    const { undoToken } = await memory.update({ id, confirmsMerge: true, tags: ["x"], undoable: true });
    const undone = await memory.undo({ undoToken });
    const pattern = memsvc.Pattern;
    await memory.createSession({ sessionId: "a", pattern: pattern.PATTERN_VECTOR_RETRIEVAL });
    await memory.appendMessages({ sessionId: "a", messages: [{ role: "user", content: "hello" }] });
    await memory.createSession({ sessionId: "b", pattern: "PATTERN_STRUCTURED_EPISODIC" });
    await memory.recordEpisode({ sessionId: "b", episode: { action: "restart" } });
    const { matches } = await memory.querySession({ sessionId: "a", query: "hello" });
    const { episodes } = await memory.recallEpisodes({ sessionId: "b" });
    await memory.setPolicy({ policy: { evictAfterDays: 0, historyDays: 7 } });
    return {
      both_true: await failure(() => memory.update({ id, pinned: true, bothTrue: ["absent"] })),
      policy: (await memory.getPolicy()).effective?.historyDays,
      remaining: (await memory.consolidate({ namespace: "empty" }).toArray()).at(-1)?.remaining,
      compacted: await failure(() => memory.compact()),
      updated: [kept.tags.length, cleared.tags.length, cleared.pinned],
      stale_etag: await failure(() => memory.update({ id, pinned: false, etag: kept.etag })),
      split: split?.text,
      undone: [undone.ids.length, (await memory.get({ id, timeline: true })).timeline.length],
      rights: (await memory.describe()).apiKey?.rights,
      listed: (await memory.list({ pageSize: 1 }).toArray()).map((each) => each.text),
      namespaces: await memory.listNamespaces({ namespace: job.namespace }).toArray(),
      evicted: (await memory.decay({ dryRun: true })).evicted,
      found: [matches[0].message?.content, episodes[0].action],
      sessions: (await memory.listSessions({ pageSize: 1 }).toArray()).length,
      deleted: (await memory.deleteSession({ sessionId: "a" })).deleted,
    };
  },

  async copy() {
    const target = { namespace: `copy-${job.namespace}` };
    const first = await memory.import(memory.export(), target);
    const second = await memory.import(await memory.export().toArray(), target);
    return [first.imported, second.skipped];
  },

  write: () => failure(() => store(...Array(job.copies ?? 1).fill(job.text))),

  recall: () => failure(() => memory.recall({ query: "fact" }).toArray()),

  async abort() {
    const controller = new AbortController();
    const { signal } = controller;
    const midway = await failure(async () => {
      for await (const _ of memory.recall({ query: "fact" }, { signal })) controller.abort();
    });
    await memory.stats();
    return [midway, await failure(() => memory.stats({}, { signal }))];
  },

  "empty filters": () =>
    Promise.all(
      [
        ...[{ ids: [] }, { tags: [] }, { keys: [] }, { metadata: {} }, { sessionId: "" }],
        ...[{ allTags: [] }, { excludeTags: [] }, { keyPrefix: "" }, { metadataRanges: {} }],
        ...[{ kinds: [] }, { kinds: undefined }],
      ].map((empty) => failure(() => memory.forget({ source: "ann", ...empty }))),
    ),

  async brief() {
    const briefing = memory.brief();
    return [(await briefing.toArray()).map((each) => each.text), briefing.stats.returned];
  },

  async filters() {
    const filters = {
      all_tags: { allTags: ["x", "y"] },
      exclude_tags: { excludeTags: ["y"] },
      key_prefix: { keyPrefix: "food/" },
      unpinned: { pinned: false },
      kinds: { kinds: ["KIND_FIX" as const] },
      range: { metadataRanges: { n: { gt: 2 } } },
      captured: { captured: true },
      not_captured: { captured: false },
    };
    const seen: Record<string, unknown> = {};
    for (const [name, filter] of Object.entries(filters)) {
      seen[name] = [
        await texts(memory.list(filter)),
        await texts(memory.brief(filter)),
        await texts(memory.recall({ query: "things", ...filter })),
        (await memory.forget({ dryRun: true, ...filter })).removed,
      ];
    }
    return seen;
  },

  async spelt() {
    const due = new Date("2025-03-01T12:00:00Z");
    const { results } = await memory.store({ entries: [{ text: "a", metadata: { n: 0 } }] });
    await memory.update({ id: results[0].id, metadata: { n: 1.5, done: false, due, code: "007" } });
    const filters: memsvc.Input<memsvc.ListRequest>[] = [
      { metadata: { n: 1.5, done: false, due } },
      { metadata: { done: true } },
      { metadataRanges: { n: { gt: 0, lt: 1e21 } } },
      { metadataRanges: { due: { gt: due } } },
      { metadataRanges: { due: { gte: due, lte: "2025-03-01" } } },
    ];
    return Promise.all(filters.map(async (each) => (await texts(memory.list(each))).length));
  },

  unspelt: () =>
    Promise.all([
      ...[NaN, Infinity, new Date("never")].map((n) =>
        failure(() => memory.store({ entries: [{ text: "a", metadata: { n } }] })),
      ),
      ...[undefined, null as never, "", NaN, new Date("never")].map((lt) =>
        failure(() => memory.forget({ metadataRanges: { n: { gt: 1, lt } } })),
      ),
    ]),

  async converse() {
    const [sessionId, messages] = ["chat", job.conversation];
    await memory.createSession({ sessionId });
    await memory.appendMessages({ sessionId, messages });
    const view = await memory.viewSession({ sessionId });
    const popped = [];
    for (let last; (last = await memory.popMessage({ sessionId })); ) {
      popped.push(memsvc.asWritten(last));
    }
    await memory.remember({ sessionId: "talk", messages });
    const { rewound } = await memory.rewind({ sessionId: "talk", messages });
    const first = await memory.remember({ sessionId: "talk", messages });
    const second = await memory.remember({ sessionId: "talk", messages });
    return {
      viewed: view.messages.map(memsvc.asWritten),
      popped,
      rewound,
      remembered: [first.stored, second.stored, second.skipped],
    };
  },

  async "pass on"() {
    const [sessionId, copy] = ["chat", "copy"];
    await memory.createSession({ sessionId });
    await memory.appendMessages({ sessionId, messages: job.conversation });
    const { messages } = await memory.viewSession({ sessionId });
    await memory.remember({ messages });
    await memory.createSession({ sessionId: copy });
    await memory.appendMessages({ sessionId: copy, messages });
    return (await memory.viewSession({ sessionId: copy })).messages.map(memsvc.asWritten);
  },

  async timed() {
    const occurredAt = new Date("2025-03-01");
    const messages = [
      { role: "user", content: "I live in Lisbon", occurredAt },
      { role: "user", content: [{ type: "text", text: "My cat is Miso" }], occurredAt },
    ];
    return (await memory.remember({ messages, metadata: { turn: 1 } })).stored;
  },

  unsendable() {
    const circle: Record<string, unknown> = {};
    circle.self = circle;
    const values = [1n, NaN, circle, new Uint8Array(1), new ArrayBuffer(1), new Map([[1, 2]])];
    const messages = [
      ...values.map((input) => ({ role: "assistant", content: [{ type: "tool_use", input }] })),
      { role: "user", content: "hello", occurred_at: "2025-03-01" },
      { role: "user", text: "misspelt" },
    ];
    return Promise.all(messages.map((each) => failure(() => memory.remember({ messages: [each] }))));
  },

  async prefix() {
    const unset = await failure(() => memory.forget({ namespacePrefix: undefined, all: true }));
    const { namespaces } = await memory.forget({ namespacePrefix: job.text, all: true });
    return [unset.split(" ")[0], namespaces];
  },

  async described() {
    const refusal = await failure(() => memory.forget({ query: job.text }));
    const { matches } = await memory.forget({ query: job.text, dryRun: true });
    return [refusal, matches.map((each) => each.text)];
  },

  async watch() {
    const seen: string[] = [];
    const changeTypes = [memsvc.ChangeType.CHANGE_TYPE_STORED];
    for await (const event of memory.watch({ startRevision: 1, changeTypes })) {
      if (seen.push(event.memory!.key) === job.copies) break;
    }
    const stop = (request: object, first: () => void, signal?: AbortSignal) =>
      failure(async () => {
        for await (const _ of memory.watch(request, { signal })) first();
      });
    const controller = new AbortController();
    return [
      seen,
      await stop({ startRevision: 1_000_000 }, () => {}),
      await stop({ startRevision: 1 }, () => controller.abort(), controller.signal),
      await stop({ startRevision: 1 }, () => memory.close()).catch(() => "closed"),
    ];
  },

  async keys() {
    const rights = memsvc.Rights.RIGHTS_READ;
    const made = await memory.createApiKey({ namespaces: [job.namespace], rights, name: "bot" });
    const holder = memsvc.connect({ ...options, apiKey: made.secret });
    return [
      await failure(() => holder.stats()),
      (await memory.listApiKeys({ pageSize: 1 }).toArray()).map((key) => key.name).sort(),
      (await memory.revokeApiKey({ key: made.apiKey?.id })).name,
      await failure(() => holder.stats()),
    ];
  },

  untyped: () =>
    Promise.all(
      [
        () => memory.forget({ source: "ann", tag: "misspelt" } as never),
        () => memory.forget({ source: "ann", olderThan: undefined }),
        () => memory.forget({ source: "ann", olderThan: new Date("never") }),
        () => memory.forget({ source: "ann", metadata: { project: undefined } } as never),
        () => memory.forget({ all: "false" } as never),
        () => memory.forget({ tags: "fact" } as never),
        () => memory.store({ entries: [{ text: 7 }] } as never),
        () => memory.store({ entries: [{ text: "a", metadata: { b: null } }] } as never),
        () => memory.store({ entries: [{ text: "half \ud800" }] }),
        () => memory.createSession({ pattern: "window" } as never),
        () => memory.recall("a query" as never).toArray(),
      ].map(failure),
    ),

  misspelt: () =>
    Promise.all(
      [
        async () => memsvc.connect({ ...options, TLS: true } as never),
        async () => memsvc.connect(null as never),
        () => memory.stats({}, { timeout: 5 } as never),
        () => memory.recall({ query: "fact" }, new AbortController().signal as never).toArray(),
      ].map(failure),
    ),

  async awkward() {
    const entry = { text: "\ufeffmarked\0", occurredAt: new Date(-1500) };
    const { results } = await memory.store({ entries: [entry] });
    const { text, occurredAt } = await memory.get({ id: results[0].id });
    return [text, occurredAt?.getTime()];
  },
};

const connected = await failure(async () => (memory = memsvc.connect(options)));
console.log(JSON.stringify(connected === "OK" ? await parts[job.part]() : connected));
