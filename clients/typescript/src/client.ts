import { type CallOptions, Connection, type Options, type Rpc } from "./connection.js";
import * as k from "./generated/memsvc/v1/api_key.js";
import * as m from "./generated/memsvc/v1/memory.js";
import type { Item } from "./generated/memsvc/v1/record.js";
import * as s from "./generated/memsvc/v1/session.js";
import { type WithMessages, wrapped } from "./messages.js";
import { batches, checkFilters, type Input, withMask } from "./requests.js";
import { Items, Recall } from "./streams.js";
import { resuming } from "./watch.js";

const MEMORY = rpcsOf(m.MemoryServiceDefinition);
const SESSIONS = rpcsOf(s.SessionServiceDefinition);
const KEYS = rpcsOf(k.ApiKeyServiceDefinition);

/** Makes a client. The connection opens with the first call, and reopens when it breaks. */
export function connect(options: Options = {}): Client {
  return new Client(options);
}

/** A method for each RPC. The comments of each request's fields are the reference. */
export class Client {
  readonly #connection: Connection;

  constructor(options: Options = {}) {
    this.#connection = new Connection(options);
  }

  /** Writes entries, all or none, folding repeats into the memories that already say them. */
  store(request: Input<m.StoreRequest>, options?: CallOptions) {
    return this.#connection.unary(MEMORY.store, request, options);
  }

  /** Makes memories of the messages that are new. They may be as OpenAI or Anthropic write them. */
  async remember(request: WithMessages<m.RememberRequest>, options?: CallOptions) {
    const fields = m.ConversationMessage.create();
    return this.#connection.unary(MEMORY.remember, wrapped(request, fields), options);
  }

  /** Removes what `remember` made of messages that a conversation took back. */
  async rewind(request: WithMessages<m.RewindRequest>, options?: CallOptions) {
    const fields = m.ConversationMessage.create();
    return this.#connection.unary(MEMORY.rewind, wrapped(request, fields), options);
  }

  /** Streams the best memories for a query, best first, within `maxTokens`. */
  recall(request: Input<m.RecallRequest>, options?: CallOptions): Recall {
    const replies = () => this.#connection.stream(MEMORY.recall, request, options);
    return new Recall(replies, options?.signal);
  }

  /** Streams what to know before any question, by section, within `maxTokens`. */
  brief(request: Input<m.BriefRequest> = {}, options?: CallOptions): Recall {
    const replies = () => this.#connection.stream(MEMORY.brief, request, options);
    return new Recall(replies, options?.signal);
  }

  /** Removes what matches every filter. One that is empty or `undefined` is refused. */
  async forget(request: Input<m.ForgetRequest>, options?: CallOptions) {
    checkFilters(request);
    return this.#connection.unary(MEMORY.forget, request, options);
  }

  /** Counts what the namespace holds. */
  stats(request: Input<m.StatsRequest> = {}, options?: CallOptions) {
    return this.#connection.unary(MEMORY.stats, request, options);
  }

  /** One memory, by id or key, with its sightings and earlier versions. */
  async get(request: Input<m.GetRequest>, options?: CallOptions): Promise<m.Memory> {
    return (await this.#connection.unary(MEMORY.get, request, options)).memory!;
  }

  /** Every live memory that matches, oldest first. Pages are fetched as they are needed. */
  list(request: Input<m.ListRequest> = {}, options?: CallOptions): Items<m.Memory> {
    return this.#paged(MEMORY.list, request, (page) => page.memories, options);
  }

  /**
   * What happens to the memories that match, from the start of the loop. It resumes after a lost
   * connection with no gap and no repeat, or throws `OutOfRangeError`.
   */
  watch(request: Input<m.WatchRequest> = {}, options?: CallOptions): AsyncIterable<m.WatchEvent> {
    const send = (next: object) => this.#connection.stream(MEMORY.watch, next, options);
    return new Items(() => resuming(send, request, options?.signal), options?.signal);
  }

  /** The names of the namespaces that start with the request's `namespace`. */
  listNamespaces(request: Input<m.ListNamespacesRequest> = {}, options?: CallOptions) {
    return this.#paged(MEMORY.listNamespaces, request, (page) => page.namespaces, options);
  }

  /** Changes the fields that are given. One that `updateMask` names without a value is cleared. */
  async update(request: Input<m.UpdateRequest>, options?: CallOptions): Promise<m.Memory> {
    return (await this.#connection.unary(MEMORY.update, withMask(request), options)).memory!;
  }

  /** Undoes a merge: one wording of a memory becomes a memory of its own. Or undoes a link. */
  split(request: Input<m.SplitRequest>, options?: CallOptions) {
    return this.#connection.unary(MEMORY.split, request, options);
  }

  /** Puts back what an `update` or a `split` with `undoable` changed. */
  undo(request: Input<m.UndoRequest>, options?: CallOptions) {
    return this.#connection.unary(MEMORY.undo, request, options);
  }

  /** Links the repeats and conflicts among unreviewed memories. The last reply has the totals. */
  consolidate(request: Input<m.ConsolidateRequest> = {}, options?: CallOptions) {
    const connection = this.#connection;
    return new Items<m.ConsolidateResponse>(async function* () {
      for await (const reply of connection.stream(MEMORY.consolidate, request, options)) {
        yield [reply];
      }
    }, options?.signal);
  }

  /** Fades unused memories and purges expired ones. */
  decay(request: Input<m.DecayRequest> = {}, options?: CallOptions) {
    return this.#connection.unary(MEMORY.decay, request, options);
  }

  /** The decay policy of the namespace, with the values that it and the store set. */
  getPolicy(request: Input<m.GetPolicyRequest> = {}, options?: CallOptions) {
    return this.#connection.unary(MEMORY.getPolicy, request, options);
  }

  /** Changes the decay policy of the namespace, or with `allNamespaces` that of the store. */
  setPolicy(request: Input<m.SetPolicyRequest>, options?: CallOptions) {
    return this.#connection.unary(MEMORY.setPolicy, request, options);
  }

  /** Erases forgotten bytes from the files of the whole store, while it stays in use. */
  compact(request: Input<m.CompactRequest> = {}, options?: CallOptions) {
    return this.#connection.unary(MEMORY.compact, request, options);
  }

  /** Streams whole records, which `import` restores. */
  export(request: Input<m.ExportRequest> = {}, options?: CallOptions): Items<Item> {
    const connection = this.#connection;
    return new Items(async function* () {
      for await (const reply of connection.stream(MEMORY.export, request, options)) {
        yield reply.items;
      }
    }, options?.signal);
  }

  /** Restores exported items. Those already there are skipped, so it is safe to run again. */
  async import(
    items: Iterable<Item> | AsyncIterable<Item>,
    target: { namespace?: string; allNamespaces?: boolean } = {},
    options?: CallOptions,
  ): Promise<m.ImportResponse> {
    const total = { imported: 0, skipped: 0 };
    for await (const batch of batches(items)) {
      // On the wire a unary call is a stream of one message, and unlike a long stream it is retried.
      const reply = await this.#connection.unary(
        MEMORY.import,
        { ...target, items: batch },
        options,
      );
      total.imported += reply.imported;
      total.skipped += reply.skipped;
    }
    return total;
  }

  /** The caller's own API key, and the store that is served. */
  describe(request: Input<m.DescribeRequest> = {}, options?: CallOptions) {
    return this.#connection.unary(MEMORY.describe, request, options);
  }

  /** Starts a session, or returns the live one with that id and the same settings. */
  createSession(request: Input<s.CreateSessionRequest>, options?: CallOptions) {
    return this.#connection.unary(SESSIONS.createSession, request, options);
  }

  /** Adds messages in order, all or none. They may be as OpenAI or Anthropic write them. */
  async appendMessages(request: WithMessages<s.AppendMessagesRequest>, options?: CallOptions) {
    const fields = s.ChatMessage.create();
    return this.#connection.unary(SESSIONS.appendMessages, wrapped(request, fields), options);
  }

  /** Removes and gives the last message of a session, if there is one. */
  async popMessage(request: Input<s.PopMessageRequest>, options?: CallOptions) {
    return (await this.#connection.unary(SESSIONS.popMessage, request, options)).message;
  }

  /** What to put in the next prompt, within one budget. */
  viewSession(request: Input<s.ViewSessionRequest>, options?: CallOptions) {
    return this.#connection.unary(SESSIONS.viewSession, request, options);
  }

  /** Finds archived messages by meaning. */
  querySession(request: Input<s.QuerySessionRequest>, options?: CallOptions) {
    return this.#connection.unary(SESSIONS.querySession, request, options);
  }

  /** Records what was done in a situation. */
  recordEpisode(request: Input<s.RecordEpisodeRequest>, options?: CallOptions) {
    return this.#connection.unary(SESSIONS.recordEpisode, request, options);
  }

  /** Finds episodes by their situation and tags. */
  recallEpisodes(request: Input<s.RecallEpisodesRequest>, options?: CallOptions) {
    return this.#connection.unary(SESSIONS.recallEpisodes, request, options);
  }

  /** Removes a session with its archive and episodes. Long-term memories stay. */
  deleteSession(request: Input<s.DeleteSessionRequest>, options?: CallOptions) {
    return this.#connection.unary(SESSIONS.deleteSession, request, options);
  }

  /** Every live session. */
  listSessions(request: Input<s.ListSessionsRequest> = {}, options?: CallOptions) {
    return this.#paged(SESSIONS.listSessions, request, (page) => page.sessions, options);
  }

  /** Makes an API key within the caller's namespaces. Only this reply has its secret. */
  createApiKey(request: Input<k.CreateApiKeyRequest>, options?: CallOptions) {
    return this.#connection.unary(KEYS.createApiKey, request, options);
  }

  /** The API keys within the caller's namespaces, without their secrets. */
  listApiKeys(request: Input<k.ListApiKeysRequest> = {}, options?: CallOptions) {
    return this.#paged(KEYS.listApiKeys, request, (page) => page.apiKeys, options);
  }

  /** Stops the API key with this id, secret or name at once, and the keys that descend from it. */
  async revokeApiKey(request: Input<k.RevokeApiKeyRequest>, options?: CallOptions) {
    return (await this.#connection.unary(KEYS.revokeApiKey, request, options)).apiKey!;
  }

  /** Frees the connection. Calls in progress finish, and watches fail. */
  close(): void {
    this.#connection.close();
  }

  #paged<Page extends { nextPageToken: string }, T>(
    rpc: Rpc<Page>,
    request: { pageToken?: string },
    itemsOf: (page: Page) => T[],
    options?: CallOptions,
  ): Items<T> {
    const connection = this.#connection;
    return new Items(async function* () {
      let pageToken = request.pageToken;
      do {
        const page = await connection.unary(rpc, { ...request, pageToken }, options);
        yield itemsOf(page);
        pageToken = page.nextPageToken;
      } while (pageToken);
    }, options?.signal);
  }
}

/** A service's methods, each with the name of the service. */
function rpcsOf<Methods extends Record<string, object>>(of: {
  fullName: string;
  methods: Methods;
}) {
  const named = Object.entries(of.methods).map(([key, rpc]) => [
    key,
    { ...rpc, service: of.fullName },
  ]);
  return Object.fromEntries(named) as {
    [Key in keyof Methods]: Methods[Key] & { service: string };
  };
}
