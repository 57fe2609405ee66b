/** Messages as OpenAI (chat and responses) and Anthropic write them. The server reads them. */

import { InvalidArgumentError } from "./errors.js";
import { ChatMessage } from "./generated/memsvc/v1/session.js";
import type { Input } from "./requests.js";

const THEIRS = ["content", "tool_calls", "function_call", "type"]; // one of these marks such a message

export type WithMessages<Request> = Omit<Input<Request>, "messages"> & {
  messages?: readonly object[];
};

/** The request, with each message that has more than these fields as the JSON in `original`. */
export function wrapped(request: { messages?: readonly object[] }, fields: object): object {
  if (!Array.isArray(request?.messages)) return request;
  const messages = request.messages.map((given: Record<string, unknown>, place) => {
    const isTimed = "occurredAt" in fields;
    const message = isTimed && isOfSession(given) ? asWritten(given) : given;
    const names = Object.keys(message ?? {}).filter((name) => message[name] !== undefined);
    const isOurs = names.every((name) => name in fields) && typeof message?.content === "string";
    if (isOurs || !names.some((name) => THEIRS.includes(name))) return message;
    const path = `messages[${place}]`;
    if (!isTimed) return { original: json(message, path) };
    if ("occurred_at" in message) {
      throw new InvalidArgumentError(`${path}.occurred_at: give the time as a Date in occurredAt`);
    }
    const { occurredAt, ...rest } = message;
    return { occurredAt, original: json(rest, path) };
  });
  return { ...request, messages };
}

/** Whether a session gave this message. Its `content` may then be a tool's output. */
function isOfSession(message: unknown): message is ChatMessage {
  return Object.keys(ChatMessage.create()).every((name) => name in Object(message));
}

/** JSON.stringify alone would turn NaN into null, and bytes or a Map into something else. */
function json(message: object, path: string): string {
  try {
    return JSON.stringify(message, (_, value: unknown) => {
      const isCollection = Symbol.iterator in Object(value) || value instanceof ArrayBuffer;
      const isKept = typeof value === "string" || Array.isArray(value) || !isCollection;
      if (isKept && (typeof value !== "number" || Number.isFinite(value))) return value;
      throw new TypeError("not a JSON value");
    });
  } catch (cause) {
    throw new InvalidArgumentError(`${path}: must hold only what JSON can`, { cause });
  }
}

/** A message of a session as it was appended, ready to send to a model. */
export function asWritten(message: ChatMessage): Record<string, unknown> {
  if (message.original) return JSON.parse(message.original) as Record<string, unknown>;
  const { role, content, toolCallId, toolCallIds, moreToolCallIds, payload } = message;
  const others = Object.entries({ toolCallId, toolCallIds, moreToolCallIds, payload });
  return { role, content, ...Object.fromEntries(others.filter(([, value]) => value.length)) };
}
