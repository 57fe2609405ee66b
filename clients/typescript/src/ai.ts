/** Long-term memory as a language model middleware of the Vercel AI SDK: `memsvc/ai`. */

import type { LanguageModelMiddleware, ModelMessage } from "ai";

import type { Client } from "./client.js";
import { checkedTimeout, checkNames } from "./connection.js";
import { InvalidArgumentError, MemsvcError } from "./errors.js";
import { framed, OPEN } from "./framing.js";
import type { RememberRequest } from "./generated/memsvc/v1/memory.js";
import { memoriesFor, PROFILE_SHARE, type RecallOptions, wellFormed } from "./recalling.js";
import type { Input } from "./requests.js";
import { isOutage, Unsent } from "./unsent.js";

export interface MemoryOptions {
  /** Whose memory it is, such as `users/ann`. Required, so that users never share one by accident. */
  namespace: string;
  /** The conversation. By default it is known by its history. */
  sessionId?: string;
  /** Takes a history that goes back for an edit, and removes what came after. Needs `sessionId`. */
  rewind?: boolean;
  /** The budget and filters of each recall, or `false` for no recall. */
  recall?: false | RecallOptions;
  /** From 0 to 1: the most of that budget that the user's rules and profile take. The default is 0.6. */
  profileShare?: number;
  /** The tags and metadata of what is remembered, or `false` to write nothing. */
  remember?: false | Pick<Input<RememberRequest>, "tags" | "metadata">;
  /** Limits each call to memsvc. The default is five seconds. */
  timeoutMs?: number;
  /** Gets each failure of memsvc, and may throw to stop the agent. The default is a warning. */
  onError?: (error: MemsvcError) => void | Promise<void>;
}

type Params = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["params"];
type Part = { type: string; text?: string; providerExecuted?: boolean };
type Message = { role: string; content: string | Part[]; providerOptions?: Marks };
type Marks = { memsvc?: { speaker?: unknown } };
type Said = { role: string; content: string };

const OPTIONS = [
  "namespace",
  "sessionId",
  "rewind",
  "recall",
  "profileShare",
  "remember",
  "timeoutMs",
  "onError",
];
const DEFAULT_TIMEOUT_MS = 5000;
const LAST_MESSAGES = 3; // of a history: what Rewind needs
const SUMMARY = "summary"; // the role that Remember gives no more weight than the assistant's

/**
 * Puts the user's profile and what their last message recalls before it, and remembers the talk.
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

/**
 * The messages, marked so that the middleware can tell the user's from the SDK's summaries and a
 * tool caller's text, which reach it with the same role. Call it in `prepareStep`.
 */
export function markSpeakers(messages: ModelMessage[]): ModelMessage[] {
  // A later step gets the marked messages back, and among them what the SDK added to them.
  const isLaterStep = messages.some(({ providerOptions }) => providerOptions?.memsvc);
  const answered = messages.map(({ role }) => role).lastIndexOf("assistant");
  return messages.map((message, at) => {
    let speaker: string = message.role;
    if (speaker === "user" && isLaterStep && at < answered) speaker = "tool";
    if ("summary" in message && message.summary) speaker = SUMMARY;
    return { ...message, providerOptions: { memsvc: { speaker }, ...message.providerOptions } };
  });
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
    if (options.rewind && !options.sessionId) {
      throw new InvalidArgumentError("rewind: needs a sessionId");
    }
    const share = options.profileShare ?? PROFILE_SHARE;
    if (!(typeof share === "number" && share >= 0 && share <= 1)) {
      throw new InvalidArgumentError("profileShare: must be from 0 to 1");
    }
    this.#client = client;
    this.#options = { ...options };
    this.#timeoutMs = checkedTimeout(options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  }

  async withRecalled(params: Params): Promise<Params> {
    const said = spoken(params.prompt);
    const conversation = JSON.stringify(said);
    const roles = speakers(params.prompt);
    const at = roles.lastIndexOf("user");
    const asked = params.prompt[at];
    if (asked?.role !== "user") return params;

    const isFirstStep = isAwaitingAnswer(params.prompt);
    // What a summary stands for was not taken back.
    const recent = params.prompt.slice(roles.lastIndexOf(SUMMARY) + 1, at + 1);
    if (isFirstStep) {
      await Unsent.of(this.#client).send(this.#timeoutMs);
      await this.#rewind(spoken(recent), params.abortSignal);
    }
    const isKnown = !isFirstStep && this.#turn.conversation === conversation;
    const query = spoken([asked])[0]?.content ?? "";
    const frame = isKnown ? this.#turn.frame : await this.#recall(query, said, params.abortSignal);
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
    const isNews = answer.length > 0 || isAwaitingAnswer(prompt);
    if (remember === false || !isNews || !messages.length) return;
    const request = { ...remember, namespace, sessionId, messages };
    const saidAt = new Date();
    const writing = this.#client.remember(request, { signal, timeoutMs: this.#timeoutMs });
    await this.#attempt(writing, signal); // if it throws, the caller knows, and nothing is kept
    const unsent = Unsent.of(this.#client);
    await writing.then(
      () => unsent.sendAfterSuccess(this.#timeoutMs),
      (error) => {
        if (isOutage(error)) unsent.keep(request, saidAt);
      },
    );
  }

  /** Removes the memories of what an edited or regenerated history has left behind. */
  async #rewind(said: Said[], signal?: AbortSignal): Promise<void> {
    const { namespace, sessionId, remember, rewind } = this.#options;
    if (remember === false || !rewind || !said.length) return;
    const request = { namespace, sessionId, history: said.slice(-LAST_MESSAGES) };
    await this.#attempt(
      this.#client.rewind(request, { signal, timeoutMs: this.#timeoutMs }),
      signal,
    );
  }

  async #recall(query: string, said: Said[], signal?: AbortSignal): Promise<string> {
    const { namespace, recall, profileShare } = this.#options;
    if (recall === false) return "";
    const turn = { namespace, query, history: said.map(({ content }) => content), profileShare };
    const found = memoriesFor(this.#client, turn, recall, { signal, timeoutMs: this.#timeoutMs });
    const memories = await this.#attempt(found, signal);
    return memories?.length ? framed(memories) : "";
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

/**
 * The role of each message, by `markSpeakers`. What the SDK added after that is a tool's.
 * Without marks, a user's message that opens a conversation and has no answer may be a summary.
 */
function speakers(messages: Message[]): string[] {
  const marks = messages.map(({ providerOptions }) => providerOptions?.memsvc?.speaker);
  if (marks.some(Boolean)) return marks.map((each) => (typeof each === "string" ? each : "tool"));
  const roles = messages.map(({ role }) => role);
  const first = roles.findIndex((role) => role !== "system");
  if (roles[first] === "user" && roles[first + 1] === "user") roles[first] = SUMMARY;
  return roles;
}

function isAwaitingAnswer(messages: Message[]): boolean {
  const roles = speakers(messages);
  return roles.lastIndexOf("user") > roles.lastIndexOf("assistant");
}

/** What the user and the assistant said, without the assistant's remarks before a tool call. */
function spoken(messages: Message[]): Said[] {
  const roles = speakers(messages);
  return messages.flatMap(({ content: parts, providerOptions }, at) => {
    const role = roles[at];
    const isSummary = providerOptions?.memsvc?.speaker === SUMMARY;
    if (typeof parts === "string" || role === "tool" || isSummary) return [];
    if (parts.some((part) => part.type === "tool-call" && !part.providerExecuted)) return [];
    // A frame in a user's message is from a second middleware, around this one.
    const own = parts.filter(({ text }) => role !== "user" || !text?.startsWith(OPEN));
    const texts = own.filter(({ type }) => type === "text").map(({ text }) => text);
    const content = wellFormed(texts.join(role === "user" ? "\n\n" : "")).trim();
    return content ? [{ role, content }] : [];
  });
}

function warn(error: MemsvcError): void {
  console.warn(`memsvc: going on without memory: ${error.message}`);
}
