/** Long-term memory as a language model middleware of the Vercel AI SDK: `memsvc/ai`. */

import type { LanguageModelMiddleware } from "ai";

import type { Client } from "./client.js";
import { checkedTimeout, checkNames } from "./connection.js";
import { InvalidArgumentError, MemsvcError } from "./errors.js";
import { framed, OPEN } from "./framing.js";
import type { RecallRequest, RememberRequest } from "./generated/memsvc/v1/memory.js";
import type { Input } from "./requests.js";

export interface MemoryOptions {
  /** Whose memory it is, such as `users/ann`. Required, so that users never share one by accident. */
  namespace: string;
  /** The conversation. By default it is known by its history. */
  sessionId?: string;
  /** The budget and filters of each recall, or `false` for no recall. */
  recall?: false | Omit<Input<RecallRequest>, "namespace" | "query">;
  /** The tags and metadata of what is remembered, or `false` to write nothing. */
  remember?: false | Pick<Input<RememberRequest>, "tags" | "metadata">;
  /** Limits each call to memsvc. The default is five seconds. */
  timeoutMs?: number;
  /** Gets each failure of memsvc, and may throw to stop the agent. The default is a warning. */
  onError?: (error: MemsvcError) => void | Promise<void>;
}

type Params = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["params"];
type Part = { type: string; text?: string; providerExecuted?: boolean };
type Said = { role: string; content: string };

const OPTIONS = ["namespace", "sessionId", "recall", "remember", "timeoutMs", "onError"];
const DEFAULT_TIMEOUT_MS = 5000;
// Without minRelevance, unrelated memories would fill the budget. The overhead is an id and a date.
// Being injected is no use of a memory.
const DEFAULT_RECALL = {
  maxTokens: 1000,
  minRelevance: 0.3,
  overheadPerMemory: 25,
  peek: true,
  maskSecrets: true,
};
const QUERY_END = 2700; // characters: two ends fit the 16 KiB of a query, in any script
const SENTENCE_BREAK = /(?<=[.!?])\s+|(?<=[。！？])|[[\]\n]/;

/**
 * Puts the memories that match the user's last message before it, and remembers the conversation.
 * Only the model sees the memories: the caller's messages and the result never hold them.
 */
export function memoryMiddleware(client: Client, options: MemoryOptions): LanguageModelMiddleware {
  const memory = new UserMemory(client, options);
  return {
    specificationVersion: "v3", // AI SDK 6 requires this one, and 7 takes any
    async wrapGenerate({ model, params }) {
      const result = await model.doGenerate(await memory.withRecalled(params));
      if (result.finishReason.unified !== "error") await memory.remember(params, result.content);
      return result;
    },
    async wrapStream({ model, params }) {
      const result = await model.doStream(await memory.withRecalled(params));
      const reply: Part[] = [];
      let isWhole = false;
      const stream = result.stream.pipeThrough(
        new TransformStream({
          transform(part, controller) {
            if (part.type === "text-delta") reply.push({ type: "text", text: part.delta });
            if (part.type === "tool-call") reply.push(part);
            if (part.type === "finish") isWhole = part.finishReason.unified !== "error";
            controller.enqueue(part);
          },
          flush: async () => {
            if (isWhole) await memory.remember(params, reply);
          },
        }),
      );
      return { ...result, stream };
    },
  };
}

/** The calls to memsvc. The tool-call steps of a turn share one recall, and repeat no write. */
class UserMemory {
  readonly #client: Client;
  readonly #options: MemoryOptions;
  readonly #timeoutMs: number;
  #turn = { conversation: "", frame: "" };

  constructor(client: Client, options: MemoryOptions) {
    checkNames(options, OPTIONS);
    if (typeof options.namespace !== "string" || !options.namespace.trim()) {
      throw new InvalidArgumentError("namespace: is empty; give each user one, such as users/ann");
    }
    this.#client = client;
    this.#options = { ...options };
    this.#timeoutMs = checkedTimeout(options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  }

  async withRecalled(params: Params): Promise<Params> {
    const said = spoken(params.prompt);
    const conversation = JSON.stringify(said);
    const at = params.prompt.map(({ role }) => role).lastIndexOf("user");
    const asked = params.prompt[at];
    if (asked?.role !== "user") return params;

    const isLaterStep = at < params.prompt.length - 1 && this.#turn.conversation === conversation;
    const frame = isLaterStep ? this.#turn.frame : await this.#recall(said, params.abortSignal);
    this.#turn = { conversation, frame };
    if (!frame) return params;
    // In the user's message, the prompt before it stays cached and stored text gains no authority.
    const prompt = [...params.prompt];
    prompt[at] = { ...asked, content: [{ type: "text", text: frame }, ...asked.content] };
    return { ...params, prompt };
  }

  async remember({ prompt, abortSignal: signal }: Params, reply: Part[]): Promise<void> {
    const { namespace, sessionId, remember } = this.#options;
    const answer = spoken([{ role: "assistant", content: reply }]);
    const messages = [...spoken(prompt), ...answer];
    const isNews = answer.length > 0 || prompt.at(-1)?.role === "user";
    if (remember === false || !isNews || !messages.length) return;
    const request = { ...remember, namespace, sessionId, messages };
    await this.#attempt(
      this.#client.remember(request, { signal, timeoutMs: this.#timeoutMs }),
      signal,
    );
  }

  async #recall(said: Said[], signal?: AbortSignal): Promise<string> {
    const { namespace, recall } = this.#options;
    const asked = said.filter(({ role }) => role === "user").at(-1);
    if (recall === false || !asked) return "";
    const request = { ...DEFAULT_RECALL, ...recall, namespace, query: queryOf(asked.content) };
    const found = this.#client.recall(request, { signal, timeoutMs: this.#timeoutMs });
    const memories = (await this.#attempt(found.toArray(), signal)) ?? [];
    const read = new Set(said.flatMap(({ content }) => sentences(content)));
    const others = memories.filter(
      ({ captured, text }) => !(captured && sentences(text).every((each) => read.has(each))),
    );
    return others.length ? framed(others) : "";
  }

  async #attempt<T>(call: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
    try {
      return await call;
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof MemsvcError)) throw error;
      await (this.#options.onError ?? warn)(error);
    }
  }
}

/** What the user and the assistant said, without the assistant's remarks before a tool call. */
function spoken(messages: { role: string; content: string | Part[] }[]): Said[] {
  return messages.flatMap(({ role, content: parts }) => {
    if (typeof parts === "string" || role === "tool") return [];
    if (parts.some((part) => part.type === "tool-call" && !part.providerExecuted)) return [];
    // A frame in a user's message is from a second middleware, around this one.
    const own = parts.filter(({ text }) => role !== "user" || !text?.startsWith(OPEN));
    const texts = own.filter(({ type }) => type === "text").map(({ text }) => text);
    const content = wellFormed(texts.join(role === "user" ? "\n\n" : "")).trim();
    return content ? [{ role, content }] : [];
  });
}

/** The sentences of a message, or of all the wordings of a memory, without the speakers' roles. */
function sentences(text: string): string[] {
  const parts = text.split(SENTENCE_BREAK).map((each) => each.trim());
  return parts.map((each) => each.replace(/^(?:user|assistant): /, "")).filter(Boolean);
}

/** The question in a long message is at one of its ends. */
function queryOf(text: string): string {
  if (text.length <= 2 * QUERY_END) return text;
  return wellFormed(`${text.slice(0, QUERY_END)}\n${text.slice(-QUERY_END)}`);
}

/** Half of a surrogate pair, as a cut leaves it, would have the request refused. */
function wellFormed(text: string): string {
  return Buffer.from(text).toString();
}

function warn(error: MemsvcError): void {
  console.warn(`memsvc: going on without memory: ${error.message}`);
}
