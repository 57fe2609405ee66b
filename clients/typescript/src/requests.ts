import { InvalidArgumentError } from "./errors.js";
import {
  Entry,
  type ForgetRequest,
  type Range,
  type UpdateRequest,
} from "./generated/memsvc/v1/memory.js";
import { Item } from "./generated/memsvc/v1/record.js";

const MESSAGE_BYTES = 4 * 1024 * 1024;
const IMPORT_BYTES = MESSAGE_BYTES - 16 * 1024; // leaves room for the framing and the other fields
const IMPORT_ITEMS = 1000;
const FORGET_FILTERS = [
  ...["ids", "tags", "keys", "source", "sessionId", "metadata", "olderThan"],
  ...["allTags", "excludeTags", "keyPrefix", "pinned", "metadataRanges", "captured", "kinds"],
  "query",
  "namespacePrefix", // without it, the client's own namespace would be forgotten
];

/** Metadata and the bounds of its ranges are text, in which numbers, booleans and dates are spelt. */
type Spelt = {
  metadata: Partial<Record<string, string | number | boolean | Date>>;
  metadataRanges: Record<string, { [Bound in keyof Range]?: string | number | Date }>;
};

/** A message as a caller writes it: any field may be left out. */
export type Input<T> = T extends Date | Uint8Array
  ? T
  : T extends (infer Element)[]
    ? readonly Input<Element>[]
    : T extends object
      ? { [Field in keyof T]?: Field extends keyof Spelt ? Spelt[Field] : Input<T[Field]> }
      : T;

/** What the generated code has for each message. */
export interface Codec<T> {
  fromPartial(given: never): T;
  encode(message: T): { finish(): Uint8Array };
  decode(wire: Uint8Array): T;
}

/**
 * Generated code drops unknown fields and coerces values, so that a misspelt filter would widen a
 * Forget, and `all: "false"` would be true. Whatever does not survive the wire is refused.
 */
export function encode<T>(codec: Codec<T>, request: object): Buffer {
  const given = spelt(request, false) as object;
  const wire = unchecked(codec, given);
  if (wire.length > MESSAGE_BYTES) {
    throw new InvalidArgumentError(
      `request: ${wire.length} bytes is over the limit of 4 MiB a message; send it in parts`,
    );
  }
  checkSurvives(given, codec.decode(wire), "");
  return Buffer.from(wire.buffer, wire.byteOffset, wire.length);
}

function spelt(value: unknown, isText: boolean): unknown {
  if (Array.isArray(value)) return value.map((each) => spelt(each, false));
  if (hasFields(value)) {
    const inner = (name: string) => isText || name === "metadata" || name === "metadataRanges";
    return Object.fromEntries(
      Object.entries(value).map(([name, each]) => [name, spelt(each, inner(name))]),
    );
  }
  if (isText && value instanceof Date) return value.toJSON() ?? value;
  return isText && (typeof value === "boolean" || Number.isFinite(value)) ? String(value) : value;
}

function unchecked<T>(codec: Codec<T>, given: object): Uint8Array {
  const attempt = (fields: object) => codec.encode(codec.fromPartial(fields as never)).finish();
  try {
    return attempt(given);
  } catch (cause) {
    const fails = (field: [string, unknown]) => throws(() => attempt(Object.fromEntries([field])));
    const name = Object.entries(given ?? {}).find(fails)?.[0] ?? "request";
    throw new InvalidArgumentError(`${name}: holds a value of the wrong type or size`, { cause });
  }
}

function throws(action: () => unknown): boolean {
  try {
    action();
    return false;
  } catch {
    return true;
  }
}

function checkSurvives(given: unknown, received: unknown, path: string): void {
  if (given === undefined || (given === null && received !== "null")) return;
  if (hasFields(given) && hasFields(received) && Array.isArray(given) === Array.isArray(received)) {
    for (const [name, value] of Object.entries(given)) {
      const inner = Array.isArray(given) ? `${path}[${name}]` : path ? `${path}.${name}` : name;
      if (!Object.hasOwn(received, name)) {
        throw new InvalidArgumentError(`${inner}: is no field of this request, or has no value`);
      }
      checkSurvives(value, received[name], inner);
    }
  } else if (!isSame(given, received)) {
    const areTexts = typeof given === typeof received && typeof given === "string";
    throw new InvalidArgumentError(
      `${path}: ${areTexts ? "is an unknown name or ill-formed Unicode" : "has the wrong type"}`,
    );
  }
}

function hasFields(value: unknown): value is Record<string, unknown> {
  return Array.isArray(value) || Object.prototype.toString.call(value) === "[object Object]";
}

function isSame(given: unknown, received: unknown): boolean {
  if (received instanceof Date) return Number(given) === received.getTime();
  if (ArrayBuffer.isView(received)) return ArrayBuffer.isView(given);
  return given === received || Object.is(given, received);
}

/** On the wire an empty filter is no filter, so only the client can tell that one was given. */
export function checkFilters(request: Input<ForgetRequest>): void {
  for (const [name, value] of Object.entries<unknown>(request ?? {})) {
    if (FORGET_FILTERS.includes(name)) checkFilled(name, value);
  }
  for (const [name, range] of Object.entries(request?.metadataRanges ?? {})) {
    for (const [bound, value] of Object.entries(range ?? {})) {
      checkFilled(`metadataRanges.${name}.${bound}`, value);
    }
  }
}

function checkFilled(path: string, filter: unknown): void {
  if (hasFields(filter) ? Object.keys(filter).length === 0 : (filter ?? "") === "") {
    throw new InvalidArgumentError(`${path}: the filter is empty; give a value or leave it out`);
  }
}

/** Names the fields that are given, so that `tags: []` clears the tags. */
export function withMask(request: Input<UpdateRequest>): Input<UpdateRequest> {
  const changeable = { ...Entry.create(), bothTrue: [], reinstates: [], confirmsMerge: false };
  const given = Object.entries<unknown>(request ?? {})
    .filter(([name, value]) => name in changeable && value !== undefined)
    .map(([name]) => name);
  return { ...request, updateMask: (request?.updateMask ?? given).map(snakeCase) };
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** At least one batch, and each small enough for a message. */
export async function* batches(
  items: Iterable<Item> | AsyncIterable<Item>,
): AsyncGenerator<Item[]> {
  let batch: Item[] = [];
  let size = 0;
  for await (const item of items) {
    const added = unchecked(Item, item).length;
    if (batch.length === IMPORT_ITEMS || (size > 0 && size + added > IMPORT_BYTES)) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(item);
    size += added;
  }
  yield batch;
}
