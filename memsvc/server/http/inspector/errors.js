// The API's errors in the page's own words. Those of the API are written for programmers.

const BY_CODE = {
  NOT_FOUND: "That is not in this namespace. It may have been forgotten, split off or deleted.",
  FAILED_PRECONDITION: "That is no longer possible, because something has changed meanwhile. Reload to see what.",
  ABORTED: "Somebody else keeps changing this memory. Try again.",
  UNAUTHENTICATED: "The server does not know this API key, or it was revoked.",
  PERMISSION_DENIED: "This API key may not do that in this namespace.",
  RESOURCE_EXHAUSTED: "The store is full, or the server is too busy. Try again later.",
  UNAVAILABLE: "The server cannot reach its store or a model. Try again later.",
  DEADLINE_EXCEEDED: "The server ran out of time. Try again.",
};
const OTHERWISE = "The server could not do that. Its log may say why.";

// What the page calls the fields of requests. `[]` stands for one item of a list.
const FIELDS = {
  text: "The text",
  source: "The source",
  key: "The key",
  key_prefix: "The start of the key",
  tags: "The list of tags",
  "tags[]": "A tag",
  "all_tags[]": "A tag",
  "exclude_tags[]": "A tag",
  namespace: "The namespace",
  session_id: "The session",
  id: "The id",
  query: "The query",
  words: "The words",
  max_tokens: "The token budget",
  recency_weight: "The weight of recency",
  min_relevance: "The least relevance",
  after: "The first date",
  before: "The last date",
};

// Gives the `words` for an error, and the `field` that it refuses, if any.
// Its message starts with the path of that field, as in "entries[0].tags[1]: is empty; fill it in".
export function explain({ code, message = "" }) {
  const [, field, index, fault = ""] = message.match(/^(?:\S+\.)?(\w+)(\[\d+\])?: (.*)/s) ?? [];
  const isReplaced = code === "FAILED_PRECONDITION" && ["id", "supersedes"].includes(field);
  if (isReplaced) return { words: "The memory was replaced by another meanwhile." };
  if (code !== "INVALID_ARGUMENT") return { words: BY_CODE[code] ?? OTHERWISE };
  if (fault.startsWith("holds a secret")) return { words: "This server refuses secrets. Say only where it is kept.", field: "text" };
  const name = FIELDS[index ? `${field}[]` : field];
  const isPlain = name && /^(is|are|has) [^_]*$/.test(fault);
  const rest = isPlain ? fault.replace(/; (.)/, (_, first) => `. ${first.toUpperCase()}`) : "is not valid";
  return { words: `${name ?? "One of the values"} ${rest}.`, field };
}
