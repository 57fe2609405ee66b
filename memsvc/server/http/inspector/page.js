// What a view works with: its address, its namespace, the caller's rights, and calls that end when it goes.

import { call } from "./api.js";
import { link } from "./place.js";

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

  call = (route, body) => call(route, { namespace: this.namespace, ...body }, this.signal);
  // Leaving the view does not cancel a change, whose outcome nobody would then know.
  change = (route, body) => call(route, { namespace: this.namespace, ...body });
  link = (view, more) => link(view, this.namespace, more);
  get = async (id, more) => (await this.call("memory/get", { id, ...more })).memory;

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
