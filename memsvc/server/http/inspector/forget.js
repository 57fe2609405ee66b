// Forgetting, which cannot be undone. So it first shows the words of all that goes.

import { draftName, naming, subjectOf } from "./changes.js";
import { compared } from "./compare.js";
import { confirmed, el, prose, quiet } from "./dom.js";
import { dropFailure, dropUndo, tell } from "./notice.js";
import { counted, wordsOf } from "./parts.js";

// Asks first, and again if anything has changed meanwhile. Resolves to whether it was done.
// With `only_secrets`, the versions of these memories that hold no secret stay.
export function forget(page, seen, only_secrets = false) {
  const request = { ids: seen.map(({ id }) => id), only_secrets };
  const these = seen.length > 1 ? counted(seen.length, "memory", "memories") : "this memory";
  const question = only_secrets ? `Forget what holds a secret in ${these}?` : `Forget ${these}?`;

  async function look() {
    const now = await Promise.all(request.ids.map((id) => page.get(id)));
    const reach = await page.change("memory/forget", { ...request, dry_run: true });
    return { now, reach, state: JSON.stringify([now.map(({ etag }) => etag), reach.erased_texts, reach.erased_texts_omitted]) };
  }

  async function ask() {
    for (let isAgain = false; ; isAgain = true) {
      const { now, reach, state } = await look();
      const detail = [whatChanged(seen, now, isAgain), whatGoes(reach, only_secrets), only_secrets && whatComesBack(now)];
      if (!(await confirmed(page.signal, question, detail, "Forget for good"))) return false;
      if ((await look()).state !== state) continue;
      try {
        await page.change("memory/forget", { ...request, ...(now.length === 1 && { etag: now[0].etag }) });
        for (const { id } of [...seen, ...reach.matches]) dropUndo(page.link("memory", { id }));
        break;
      } catch (error) {
        if (error.code !== "ABORTED") throw error;
      }
    }
    for (const memory of seen) {
      if (!only_secrets) sessionStorage.removeItem(draftName(page, memory.id));
      dropFailure(subjectOf(page, memory));
    }
    if (only_secrets) tell("The words with a secret are forgotten.");
    else tell(seen.length > 1 ? `${these} are forgotten.` : "The memory is forgotten.");
    return true;
  }

  return seen.length > 1 ? ask() : naming(page, seen[0], ask);
}

function whatChanged(seen, now, isAgain) {
  if (!isAgain && now.every(({ etag }, at) => etag === seen[at].etag)) return null;
  const reworded = now.map((memory, at) => {
    const isSame = wordsOf(memory) === wordsOf(seen[at]);
    return !isSame && [quiet("It now says:"), prose(compared(wordsOf(seen[at]), wordsOf(memory.masked))[1])];
  });
  return [el("p.problem", { role: "alert" }, "This has changed since you loaded it."), reworded];
}

// A memory that loses its shown words falls back to others, which may be words that were corrected.
function whatComesBack(memories) {
  const textsOf = (memory) => [...memory.sightings, ...memory.versions].map(({ text }) => text);
  const others = memories
    .filter((memory) => wordsOf(memory) !== wordsOf(memory.masked))
    .flatMap((memory) => textsOf(memory.masked).filter((text) => text && textsOf(memory).includes(text)));
  const cards = [...new Set(others)].map((text) => el("li.card", {}, prose(text)));
  return cards.length > 0 && [el("h3", {}, "Agents may then get these earlier words"), el("ul.cards", { "aria-label": "What comes back", tabindex: 0 }, cards)];
}

function whatGoes({ erased_texts, erased_texts_omitted, removed, removed_from_history, trimmed }, only_secrets) {
  const counts = [
    removed > 0 && counted(removed, "memory goes.", "memories go."),
    removed_from_history > 0 && counted(removed_from_history, "replaced memory goes.", "replaced memories go."),
    trimmed > 0 && counted(trimmed, "memory stays, without these words.", "memories stay, without these words."),
    only_secrets && removed > 0 && "Any version that is not shown here stays.",
  ];
  return [
    el("h3", {}, "These words go"),
    el("ul.cards", { "aria-label": "What goes", tabindex: 0 }, erased_texts.map((text) => el("li.card", {}, prose(text)))),
    erased_texts_omitted > 0 && quiet(`And ${counted(erased_texts_omitted, "more text")}.`),
    quiet(counts.filter(Boolean).join(" "), " This cannot be undone."),
  ];
}
