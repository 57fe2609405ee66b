import { setTimeout } from "node:timers/promises";

import { checkNotAborted } from "./connection.js";
import { MemsvcError } from "./errors.js";
import type { WatchEvent, WatchRequest, WatchResponse } from "./generated/memsvc/v1/memory.js";
import type { Input } from "./requests.js";

const RESUME_MS = 500;
// A server cancels a watch that has stalled if it needs the place.
const BREAKS = ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED"];

/** The events of each reply of a watch. Once it has begun, it is sent again after each break. */
export async function* resuming(
  send: (request: Input<WatchRequest>) => AsyncIterable<WatchResponse>,
  first: Input<WatchRequest>,
  signal?: AbortSignal,
): AsyncGenerator<WatchEvent[]> {
  let resumed: Input<WatchRequest> | undefined;
  for (;;) {
    try {
      for await (const { events, resumeToken } of send(resumed ?? first)) {
        resumed = { ...first, startRevision: undefined, resumeToken };
        yield events;
      }
    } catch (error) {
      checkNotAborted(signal);
      if (!resumed || !(error instanceof MemsvcError && BREAKS.includes(error.code))) throw error;
    }
    await setTimeout(RESUME_MS);
  }
}
