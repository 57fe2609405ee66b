/** The `Remember` calls that failed in an outage, kept to be sent again in order. */

import { setTimeout } from "node:timers/promises";

import type { Client } from "./client.js";
import { MemsvcError } from "./errors.js";
import type { RememberRequest } from "./generated/memsvc/v1/memory.js";
import type { Input } from "./requests.js";

const MOST_UNSENT = 1000; // later ones are not kept
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const OUTAGES = ["UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "CANCELLED"];

export function isOutage(error: unknown): boolean {
  return error instanceof MemsvcError && OUTAGES.includes(error.code);
}

interface Write {
  request: Input<RememberRequest>;
  saidAt: Date;
  /** It has failed again since it was kept. */
  hasFailed?: boolean;
  /** It is dropped at its next failure. */
  isLastChance?: boolean;
}

export class Unsent {
  static readonly #ofClient = new WeakMap<Client, Unsent>();
  readonly #client: Client;
  readonly #writes: Write[] = [];
  #sending?: Promise<void>;

  private constructor(client: Client) {
    this.#client = client;
  }

  /** There is one for each client, since a middleware often lasts for only one request. */
  static of(client: Client): Unsent {
    const unsent = this.#ofClient.get(client) ?? new Unsent(client);
    this.#ofClient.set(client, unsent);
    return unsent;
  }

  keep(request: Input<RememberRequest>, saidAt: Date): void {
    if (this.#writes.length < MOST_UNSENT) this.#writes.push({ request, saidAt });
  }

  /** Sends what is kept, waiting up to `timeoutMs`. The rest is sent in the background. */
  async send(timeoutMs: number): Promise<void> {
    if (!this.#writes.length) return;
    this.#sending ??= this.#sendAll().finally(() => (this.#sending = undefined));
    const timer = setTimeout(Math.min(timeoutMs, LONGEST_TIMER_MS), undefined, { ref: false });
    await Promise.race([this.#sending, timer]);
  }

  /**
   * Like `send`, once a new write has succeeded. A kept write may fail for good, as when an extractor
   * raises on its text. So that it does not block the others, it is dropped if it still fails now.
   */
  async sendAfterSuccess(timeoutMs: number): Promise<void> {
    const [oldest] = this.#writes;
    if (oldest?.hasFailed) oldest.isLastChance = true;
    await this.send(timeoutMs);
  }

  async #sendAll(): Promise<void> {
    for (let write = this.#writes[0]; write; write = this.#writes[0]) {
      const waitedSeconds = Math.max(Date.now() - write.saidAt.getTime(), 1) / 1000;
      try {
        await this.#client.remember({ ...write.request, occurredAt: write.saidAt, waitedSeconds });
      } catch (error) {
        write.hasFailed = true;
        if (isOutage(error) && !write.isLastChance) return;
        console.warn(`memsvc: a write that had waited was refused: ${String(error)}`);
      }
      this.#writes.shift();
    }
  }
}
