// Sessions and remembered conversations: the lists, and what is kept under one id.

import { button, confirmed, el, field, form, heading, input, panel, prose, quiet } from "./dom.js";
import { act, keepNotice, tell } from "./notice.js";
import { counted, paged, when } from "./parts.js";
import { go, goBack } from "./place.js";
import { conversations, turns } from "./turns.js";

const MOST = 100; // episodes or archived messages that one call gives

export async function sessions(page) {
  const card = (each) => {
    const href = page.link("session", { id: each.session_id });
    return el("li.card", { "data-row": each.session_id }, el("a.text", { href, dir: "auto" }, each.session_id), about(each));
  };
  const summary = (count) => (count ? `${counted(count, "session")} shown` : "No conversation session is kept in this namespace.");
  const [remembered, kept] = await Promise.all([
    conversations(page),
    paged(page, { route: "sessions/list", field: "sessions", label: "Sessions", card, summary }),
  ]);
  return [
    heading("Sessions"),
    el(
      "div.grid.top",
      {},
      panel("Remembered conversations", remembered ?? quiet("No conversation is remembered in this namespace.")),
      panel("Kept for the next prompt", kept),
    ),
  ];
}

export async function session(page) {
  const session_id = page.params.get("id") ?? "";
  const remembered = await turns(page, session_id);
  const view = await page.call("sessions/view", { session_id }).catch((error) => {
    if (error.code !== "NOT_FOUND" || !remembered) throw error;
  });
  return [
    heading(["Session ", el("code", {}, session_id)], el("a.button", { href: page.link("browse", { session_id }) }, "Memories from it")),
    view && (await keptBy(page, view)),
    remembered && panel("What is remembered of it", remembered),
  ];
}

async function keptBy(page, { session: shown, messages, omitted }) {
  const { session_id } = shown;
  const { episodes = [] } = shown.episode_count ? await page.call("sessions/recall_episodes", { session_id, k: MOST }) : {};

  async function remove() {
    const detail = quiet("Its messages and episodes go for good. Long-term memories that came from it stay.");
    if (!(await confirmed(page.signal, "Delete this session?", detail, "Delete for good"))) return;
    await page.change("sessions/delete", { session_id });
    tell("The session is deleted.");
    if (page.signal.aborted) return;
    keepNotice();
    goBack(page.link("sessions"));
  }

  return [
    el("section.panel", {}, about(shown), page.mayWrite && el("div.actions", {}, button("Delete", () => act(remove), "danger"))),
    shown.pattern === "PATTERN_VECTOR_RETRIEVAL" && panel("Its archive", await archive(page, session_id)),
    panel(
      "What its next prompt would hold",
      omitted > 0 && quiet(`${counted(omitted, "earlier message")} did not fit.`),
      messages.length ? el("ol.cards", { "aria-label": "Messages" }, messages.map(message)) : quiet("It has no messages."),
    ),
    episodes.length > 0 &&
      panel(
        episodes.length < shown.episode_count ? `The latest ${episodes.length} episodes` : "Episodes",
        el("ol.cards", { "aria-label": "Episodes" }, episodes.map(episode)),
      ),
  ];
}

// An archive is read by meaning, as its agent reads it.
async function archive(page, session_id) {
  const query = page.params.get("query");
  const { matches = [] } = query ? await page.call("sessions/query", { session_id, query, k: MOST }) : {};
  return [
    form(
      "row",
      (values) => go(page.link("session", { id: session_id, ...values })),
      field("Search the archive", input("query", query, { type: "search" })),
      el("button.primary", {}, "Search"),
    ),
    quiet(query ? `${counted(matches.length, "message")}, the closest in meaning first` : `A search gives up to ${MOST} messages.`),
    el("ol.cards", { "aria-label": "Archive" }, matches.map((match) => message(match.message))),
  ];
}

function about(shown) {
  return el(
    "div.about",
    {},
    el("span", {}, "last written ", when(shown.updated_at)),
    el("span", {}, counted(shown.message_count, "message")),
    shown.episode_count > 0 && el("span", {}, counted(shown.episode_count, "episode")),
    shown.expires_at && el("span", {}, "expires ", when(shown.expires_at)),
    el("span.badge", {}, shown.pattern.replace("PATTERN_", "").replace("_", " ").toLowerCase()),
    shown.remember && el("span.badge", {}, "makes memories"),
  );
}

const message = ({ role, content, payload, summary }) =>
  el("li.card", {}, el("h3", {}, summary ? "summary of earlier turns" : role), content && prose(content), payload && el("pre", {}, payload));

function episode({ situation, action, outcome, tags }) {
  const pairs = Object.entries(situation).map(([name, value]) => el("span.badge", {}, `${name}: ${value}`));
  return el("li.card", {}, prose(action), outcome && quiet(outcome), el("div.about", {}, pairs, tags.map((tag) => el("span.badge.tag", {}, tag))));
}
