// One memory: where it came from, what it said before, what contradicts it, and ways to correct it.

import { call } from "./api.js";
import { button, confirmed, el, field, fill, form, panel, problem } from "./dom.js";
import { LEVELS, badges, counted, link, memoryCard, when } from "./parts.js";

export async function memory({ namespace, id }, signal) {
  const page = el("div");
  const message = el("div");
  let isActing = false; // a double click must not make its change twice
  const get = async (which) => (await call("get", { namespace, id: which }, signal)).memory;

  async function draw() {
    const shown = await get(id);
    const others = (await Promise.all(shown.conflicts_with.map((each) => get(each).catch(unlessGone)))).filter(Boolean);
    const actions = shown.replaced_by ? null : actionsOn(shown, namespace, act);
    fill(
      page,
      el("h1", {}, "Memory ", el("code", {}, shown.id)),
      message,
      words(shown, namespace, actions, () => forget(shown)),
      others.length > 0 && conflicts(others, namespace, actions),
      el("div.grid", {}, panel("Life", facts(shown)), panel("Sightings", sightings(shown, actions))),
      panel("Earlier versions", versions(shown, namespace)),
    );
  }

  // Makes one change, then shows the memory as it is now, or why the change failed.
  async function act(route, body, done) {
    if (isActing) return;
    isActing = true;
    try {
      const reply = await call(route, { namespace, ...body }, signal);
      await draw();
      fill(message, el("p.notice", { role: "status", tabindex: -1 }, done(reply))).firstChild.focus();
    } catch (error) {
      const isStale = error.code === "ABORTED";
      const stale = new Error("Somebody changed this memory meanwhile. Reload the page to see how, then try again.");
      fill(message, problem(isStale ? stale : error)).scrollIntoView({ block: "nearest" });
    }
    isActing = false;
  }

  async function forget(shown) {
    const detail = `It goes for good, with its sightings and ${counted(shown.versions.length, "earlier version")}.`;
    if (!(await confirmed("Forget this memory?", detail, "Forget for good"))) return;
    try {
      await call("forget", { namespace, ids: [id] }, signal);
      location.replace(link("browse", namespace, { forgotten: "1" }));
    } catch (error) {
      fill(message, problem(error));
    }
  }

  await draw();
  return page;
}

function unlessGone(error) {
  if (error.code !== "NOT_FOUND") throw error;
}

function actionsOn(shown, namespace, act) {
  const update = (target, fields, done) =>
    act("update", { id: target.id, etag: target.etag, update_mask: Object.keys(fields), ...fields }, () => done);
  return {
    save: (fields) => update(shown, fields, "Saved."),
    pin: () => update(shown, { pinned: !shown.pinned }, shown.pinned ? "Unpinned." : "Pinned: it will not fade."),
    keepThis: (other) => update(shown, { supersedes: [other.id] }, "Settled: the other memory is now history."),
    keepOther: (other) => update(other, { supersedes: [shown.id] }, "Settled: this memory is now history."),
    split: (text) =>
      act("split", { id: shown.id, text }, ({ split }) => [
        "That wording is now ",
        el("a", { href: link("memory", namespace, { id: split.id }) }, "a memory of its own"),
        ".",
      ]),
  };
}

function words(shown, namespace, actions, forget) {
  const section = el("section.panel");
  const successor = el("a", { href: link("memory", namespace, { id: shown.replaced_by }) }, "a newer memory");
  const read = () =>
    fill(
      section,
      el("p.text.large", { dir: "auto" }, shown.text),
      shown.original_text && shown.original_text !== shown.text && [
        el("p.quiet", {}, "It has faded. As it was written:"),
        el("p.text", { dir: "auto" }, shown.original_text),
      ],
      shown.original_erased && el("p.quiet", {}, "It has faded, and its original words are gone."),
      el("div.about", {}, badges(shown)),
      !actions && el("p", {}, "This is history: it was replaced by ", successor, "."),
      el(
        "div.actions",
        {},
        actions && [button("Edit", edit), button(shown.pinned ? "Unpin" : "Pin", actions.pin)],
        button("Forget", forget, "danger"),
      ),
    );

  function edit() {
    const text = el("textarea", { name: "text", rows: 5, required: true, dir: "auto" }, shown.original_text || shown.text);
    const tags = el("input", { name: "tags", value: shown.tags.join(", ") });
    // Only what was touched is sent: a browser rewrites line ends, and a tag may hold a comma.
    const before = { text: text.value, tags: tags.value };
    const cancel = () => read().querySelector("button").focus();
    const save = () => {
      const fields = {};
      if (text.value !== before.text) fields.text = text.value;
      if (tags.value !== before.tags) fields.tags = tags.value.split(",").map((tag) => tag.trim()).filter(Boolean);
      if (Object.keys(fields).length) actions.save(fields);
      else cancel();
    };
    const buttons = el("div.actions", {}, el("button.primary", {}, "Save"), button("Cancel", cancel));
    fill(section, form("stack", save, field("Text", text), field("Tags, with commas between", tags), buttons));
    text.focus();
  }
  return read();
}

function conflicts(others, namespace, actions) {
  const choice = (other) =>
    el(
      "div.actions",
      {},
      button("The memory above holds", () => actions.keepThis(other)),
      button("This other one holds", () => actions.keepOther(other)),
    );
  return panel(
    "Conflicts",
    el("p.quiet", {}, "These appear to contradict it. Choose the one that holds, and the other becomes history."),
    el("ul.cards", {}, others.map((other) => memoryCard(other, namespace, actions && choice(other)))),
  );
}

function facts(shown) {
  const never = shown.pinned ? "never: it is pinned" : shown.key ? "never: it has a key" : "never";
  const rows = [
    ["Level", LEVELS[shown.level]],
    ["Fades", shown.fades_at ? [when(shown.fades_at), ", unless it is used"] : never],
    ["Expires", shown.expires_at ? when(shown.expires_at) : "never"],
    ["Occurred", when(shown.occurred_at)],
    ["Recorded", when(shown.recorded_at)],
    ["Last used", when(shown.last_referenced)],
    ...Object.entries(shown.metadata).map(([name, value]) => [el("code", {}, name), value]),
  ];
  return el("dl.facts", {}, rows.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

function sightings(shown, actions) {
  const byText = new Map();
  for (const each of shown.sightings) byText.set(each.text, [...(byText.get(each.text) ?? []), each]);
  const canSplit = actions && [...byText.keys()].filter(Boolean).length > 1;
  const who = (each) =>
    el(
      "div.about",
      {},
      when(each.occurred_at),
      each.source && el("bdi", {}, each.source),
      each.session_id && el("span", {}, "session ", el("bdi", {}, each.session_id)),
      each.count > 1 && el("span", {}, `${each.count} times`),
    );
  const items = [...byText].map(([text, group]) =>
    el(
      "li.card",
      {},
      text ? el("p.text", { dir: "auto" }, text) : el("p.quiet", {}, "These words have faded."),
      group.map(who),
      canSplit && text && el("div.actions", {}, button("Split off", () => actions.split(text))),
    ),
  );
  return el("ul.cards", { "aria-label": "Sightings" }, items);
}

function versions(shown, namespace) {
  if (!shown.versions.length) return el("p.quiet", {}, "It has always said this.");
  const items = shown.versions.map((version) =>
    el(
      "li.card",
      {},
      version.id === shown.id
        ? el("p.text", { dir: "auto" }, version.text)
        : el("a.text", { href: link("memory", namespace, { id: version.id }), dir: "auto" }, version.text),
      el("div.about", {}, el("span", {}, "until ", when(version.replaced_at)), version.source && el("bdi", {}, version.source)),
    ),
  );
  return el("ul.cards", { "aria-label": "Earlier versions" }, items);
}
