// The public REST API, and the key that this tab sends with it.

import { explain } from "./errors.js";

const KEY = "memsvc-api-key";
const TIMEOUT = 60; // seconds to wait for a reply, or for the next message of a stream

export class ApiError extends Error {
  // `field` is the name of the field that was refused, if any.
  constructor(code, message, field = "") {
    super(message);
    Object.assign(this, { code, field });
  }
}

function fromApi(error) {
  const { words, field } = explain(error);
  return new ApiError(error.code, words, field);
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const dropKey = () => sessionStorage.removeItem(KEY);

// Resolves to the response, and to `inTime`, with which to wait for its body.
async function send(route, body, accept, signal) {
  const timeout = new AbortController();

  async function inTime(pending) {
    const timer = setTimeout(() => timeout.abort(), TIMEOUT * 1000);
    try {
      return await pending;
    } catch (error) {
      if (signal?.aborted) throw error;
      if (!timeout.signal.aborted) throw new ApiError("UNAVAILABLE", "The server cannot be reached. Is memsvc serve running?");
      throw new ApiError("UNAVAILABLE", `The server gave no answer in ${TIMEOUT} seconds. A change may still go through: reload to see.`);
    } finally {
      clearTimeout(timer);
    }
  }

  const headers = { "content-type": "application/json", accept };
  if (hasKey()) headers.authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  const request = { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.any([timeout.signal, signal].filter(Boolean)) };
  const response = await inTime(fetch(`v1/${route}`, request));
  if (response.ok) return { response, inTime };
  const { error } = await inTime(response.json()).catch(() => ({}));
  throw error ? fromApi(error) : new ApiError(undefined, `The server answered ${response.status}.`);
}

export async function call(route, body, signal) {
  const { response, inTime } = await send(route, body, "application/json", signal);
  return inTime(response.json());
}

// Yields each message of a streamed reply as it arrives.
export async function* stream(route, body, signal) {
  const { response, inTime } = await send(route, body, "text/event-stream", signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const { value, done } = await inTime(reader.read());
    if (done) return;
    const lines = (unread + value).split("\n");
    unread = lines.pop();
    for (const line of lines.filter((each) => each.startsWith("data:"))) {
      const message = JSON.parse(line.slice("data:".length));
      if (message.error) throw fromApi(message.error);
      yield message;
    }
  }
}

// Follows the pages of a listing until it has `count` items. `token` is where the next would start.
export async function fetchPages(page, route, request, field, count, token = "") {
  const items = [];
  do {
    const reply = await page.call(route, { ...request, page_size: count - items.length, page_token: token });
    items.push(...reply[field]);
    token = reply.next_page_token;
  } while (token && items.length < count);
  return { items, token };
}
