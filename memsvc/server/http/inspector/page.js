// What a view works with: its address, its namespace, the caller's rights, and calls that end when it goes.

import { call } from "./api.js";
import { waitFor } from "./notice.js";
import { link } from "./place.js";

const pending = new Set();

// Notes work that a view waits for.
export function track(work) {
  const ended = work.catch(() => null).then(() => pending.delete(ended));
  pending.add(ended);
  return work;
}

// Resolves once no view waits for anything, and what they waited for is drawn.
export async function callsEnded() {
  while (pending.size) {
    await Promise.all(pending);
    await new Promise((resolve) => setTimeout(resolve));
  }
}

export class Page {
  constructor(params, place, signal, caller, listed) {
    Object.assign(this, { params, place, signal, key: caller.api_key, store: caller.store });
    const rights = this.key?.rights ?? "RIGHTS_ADMIN";
    this.mayWrite = rights !== "RIGHTS_READ";
    this.isAdmin = rights === "RIGHTS_ADMIN";
    this.author = this.key?.name ? `inspector (${this.key.name.slice(0, 60).toWellFormed()})` : "inspector";

    // A namespace is listed only once it holds something, so the key's own come after those.
    const patterns = this.key?.namespaces ?? ["*"];
    const known = [...listed.namespaces, ...patterns.filter((each) => !each.endsWith("*"))];
    const first = listed.namespaces.includes("default") ? "default" : known[0];
    this.namespace = params.get("namespace") || (first ?? (patterns[0].slice(0, -1) || "default"));
    this.namespaces = [...new Set([...known, this.namespace])];
    this.knowsEveryNamespace = known.length > 0 && !listed.next_page_token;
  }

  call = (route, body) => track(call(route, { namespace: this.namespace, ...body }, this.signal));
  // Leaving the view does not cancel a change, whose outcome nobody would then know.
  change = (route, body) => track(waitFor(call(route, { namespace: this.namespace, ...body })));
  link = (view, more) => link(view, this.namespace, more);

  // A memory, with `masked`: the same with *** for every secret. Changes start with it, so it is not cancelled either.
  async get(id, more) {
    const read = async (mask_all_secrets) => (await this.change("memory/get", { id, mask_all_secrets, ...more })).memory;
    const masked = await read(true);
    const memory = masked.secrets.length ? await read(false) : masked;
    return memory.etag === masked.etag ? { ...memory, masked } : this.get(id, more);
  }

  // A number in the address, or `usual` if it is missing, is none, or is out of bounds.
  number(name, usual, least, most) {
    const value = Number(this.params.get(name) || NaN);
    return value >= least && value <= most ? value : usual;
  }

  budget = () => Math.floor(this.number("budget", 2000, 1, 1e6));

  // The memory, or null if it is gone or replaced.
  async live(id) {
    try {
      const memory = await this.get(id);
      return memory.replaced_by ? null : memory;
    } catch (error) {
      if (error.code === "NOT_FOUND") return null;
      throw error;
    }
  }
}
