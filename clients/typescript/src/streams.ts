import { checkNotAborted } from "./connection.js";
import { FailedPreconditionError } from "./errors.js";
import type { Memory, RecallResponse, RecallStats } from "./generated/memsvc/v1/memory.js";

/** Results for `for await`. Each loop makes the call anew, and leaving the loop cancels it. */
export class Items<T> implements AsyncIterable<T> {
  readonly #batches: () => AsyncIterable<T[]>;
  readonly #signal?: AbortSignal;

  constructor(batches: () => AsyncIterable<T[]>, signal?: AbortSignal) {
    this.#batches = batches;
    this.#signal = signal;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T, void, undefined> {
    for await (const batch of this.#batches()) {
      for (const item of batch) {
        checkNotAborted(this.#signal);
        yield item;
      }
    }
  }

  async toArray(): Promise<T[]> {
    const items = [];
    for await (const item of this) items.push(item);
    return items;
  }
}

/** Memories, best first, and then the stats. */
export class Recall extends Items<Memory> {
  #stats?: RecallStats;

  constructor(replies: () => AsyncIterable<RecallResponse>, signal?: AbortSignal) {
    super(() => this.#memories(replies()), signal);
  }

  /** How the recall went, once it is read to its end. */
  get stats(): RecallStats {
    if (this.#stats) return this.#stats;
    throw new FailedPreconditionError("stats come last: read the recall to its end first");
  }

  async *#memories(replies: AsyncIterable<RecallResponse>): AsyncGenerator<Memory[]> {
    for await (const reply of replies) {
      this.#stats = reply.stats;
      yield reply.memories;
    }
  }
}
