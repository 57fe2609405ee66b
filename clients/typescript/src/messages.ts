/** Messages as OpenAI (chat and responses) and Anthropic write them. The server reads them. */

import type { ChatMessage } from "./generated/memsvc/v1/session.js";
import type { Input } from "./requests.js";

const THEIRS = ["content", "tool_calls", "function_call", "type"]; // one of these marks such a message

export type WithMessages<Request> = Omit<Input<Request>, "messages"> & {
  messages?: readonly object[];
};

/** The request, with each message that has more than these fields as the JSON in `original`. */
export function wrapped(request: { messages?: readonly object[] }, fields: object): object {
  if (!Array.isArray(request?.messages)) return request;
  const messages = request.messages.map((message: Record<string, unknown>) => {
    const names = Object.keys(message ?? {}).filter((name) => message[name] !== undefined);
    const isOurs = names.every((name) => name in fields) && typeof message?.content === "string";
    if (isOurs || !names.some((name) => THEIRS.includes(name))) return message;
    if (!("occurredAt" in fields)) return { original: JSON.stringify(message) };
    const { occurredAt, ...rest } = message;
    return { occurredAt, original: JSON.stringify(rest) };
  });
  return { ...request, messages };
}

/** A message of a session as it was appended, ready to send to a model. */
export function asWritten(message: ChatMessage): Record<string, unknown> {
  if (message.original) return JSON.parse(message.original) as Record<string, unknown>;
  const { role, content, toolCallId, toolCallIds, moreToolCallIds, payload } = message;
  const others = Object.entries({ toolCallId, toolCallIds, moreToolCallIds, payload });
  return { role, content, ...Object.fromEntries(others.filter(([, value]) => value.length)) };
}
