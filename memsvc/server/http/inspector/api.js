// The public REST API, and the key that this tab sends with it.

const KEY = "memsvc-api-key";

export class ApiError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const dropKey = () => sessionStorage.removeItem(KEY);

async function send(route, body, accept, signal) {
  const headers = { "content-type": "application/json", accept };
  if (hasKey()) headers.authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await reaching(fetch(`v1/${route}`, request));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(error?.code, error?.message ?? `The server answered ${response.status}.`);
}

async function reaching(pending) {
  try {
    return await pending;
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError("UNAVAILABLE", "The server cannot be reached. Is memsvc serve running?");
  }
}

export async function call(route, body, signal) {
  return (await send(route, body, "application/json", signal)).json();
}

// Yields each message of a streamed reply as it arrives.
export async function* stream(route, body, signal) {
  const response = await send(route, body, "text/event-stream", signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const { value, done } = await reaching(reader.read());
    if (done) return;
    const lines = (unread + value).split("\n");
    unread = lines.pop();
    for (const line of lines.filter((each) => each.startsWith("data:"))) {
      const message = JSON.parse(line.slice("data:".length));
      if (message.error) throw new ApiError(message.error.code, message.error.message);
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
