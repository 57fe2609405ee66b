// Conversation sessions: the list, and what one of them keeps.

import { button, confirmed, el, heading, panel, prose, quiet } from "./dom.js";
import { act, keepNotice, tell } from "./notice.js";
import { counted, paged, when } from "./parts.js";
import { goBack } from "./place.js";

const EPISODES = 100; // the most that one call gives

export async function sessions(page) {
  const card = (each) => {
    const href = page.link("session", { id: each.session_id });
    return el("li.card", { "data-row": each.session_id }, el("a.text", { href, dir: "auto" }, each.session_id), about(each));
  };
  const summary = (count) => (count ? `${counted(count, "session")} shown` : "No conversation session is kept in this namespace.");
  return [heading("Sessions"), await paged(page, { route: "sessions/list", field: "sessions", label: "Sessions", card, summary })];
}

export async function session(page) {
  const session_id = page.params.get("id") ?? "";
  const { session: shown, messages, omitted } = await page.call("sessions/view", { session_id });
  const { episodes = [] } = shown.episode_count ? await page.call("sessions/recall_episodes", { session_id, k: EPISODES }) : {};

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
    heading(["Session ", el("code", {}, session_id)]),
    el(
      "section.panel",
      {},
      about(shown),
      el(
        "div.actions",
        {},
        el("a.button", { href: page.link("browse", { session_id }) }, "Memories from it"),
        page.mayWrite && button("Delete", () => act(remove), "danger"),
      ),
    ),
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
