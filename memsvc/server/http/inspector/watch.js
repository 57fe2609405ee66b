// Follows the Watch of a namespace, to learn that it has changed. What has changed, a view reads for itself.
//
// A browser allows six connections to a host for all its tabs together. So only the tab that has a lock keeps the
// stream open. The others take its first reply, which comes at once, and ask again a little later.

import { stream } from "./api.js";

const LOCK = "memsvc watch";
const PAUSE = 2000; // milliseconds between connections
const LONGEST = 30_000; // of one connection, so that one which died silently is replaced

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Watch {
  token = null; // differs after each commit
  error = null; // why the last connection broke

  // Resolves once a later commit can no longer be missed.
  start(namespace, signal) {
    return new Promise((heard) => this.#run(namespace, signal, heard));
  }

  async #run(namespace, signal, heard) {
    const listen = (lock) => this.#listen(namespace, signal, heard, Boolean(lock));
    do {
      // There are no locks on plain HTTP to another machine.
      await (navigator.locks ? navigator.locks.request(LOCK, { ifAvailable: true }, listen) : listen());
      heard();
      do await sleep(PAUSE);
      while (document.hidden && !signal.aborted);
    } while (!signal.aborted);
  }

  async #listen(namespace, signal, heard, staysOpen) {
    const connection = new AbortController();
    const timer = setTimeout(() => connection.abort(), LONGEST);
    try {
      for await (const reply of stream("memory/watch", { namespace }, AbortSignal.any([signal, connection.signal]))) {
        this.token = reply.resume_token;
        this.error = null;
        heard();
        if (!staysOpen || document.hidden) break;
      }
    } catch (error) {
      if (error.name !== "AbortError") this.error = error;
    } finally {
      clearTimeout(timer);
      connection.abort();
    }
  }
}
