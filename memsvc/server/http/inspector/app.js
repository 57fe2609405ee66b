// Shows the view that the address names, and asks for a key when the server wants one.

import { add } from "./add.js";
import { call, dropKey, hasKey, setKey } from "./api.js";
import { browse } from "./browse.js";
import { button, el, field, fill, form, input, problem, select } from "./dom.js";
import { follow } from "./live.js";
import { memory } from "./memory.js";
import { clearNotice, noteUsual } from "./notice.js";
import { overview } from "./overview.js";
import { Page } from "./page.js";
import { arrive, go, link } from "./place.js";
import { tryRecall } from "./recall.js";
import { review } from "./review.js";
import { session, sessions } from "./sessions.js";
import "./shortcuts.js";
import { statistics } from "./statistics.js";
import { Watch } from "./watch.js";

// For each: what draws it, its title, and its tab if that is another view's.
const VIEWS = new Map([
  ["overview", [overview, "Overview"]],
  ["review", [review, "Review"]],
  ["browse", [browse, "Browse"]],
  ["recall", [tryRecall, "Recall"]],
  ["sessions", [sessions, "Sessions"]],
  ["statistics", [statistics, "Statistics"]],
  ["memory", [memory, "Memory", "browse"]],
  ["add", [add, "Add a memory", "browse"]],
  ["session", [session, "Session", "sessions"]],
]);
const main = document.querySelector("main");
let leaving = new AbortController();

const address = () => location.hash.match(/^#?(?<named>[^?]*)\??(?<query>.*)/).groups;

async function show() {
  const place = arrive();
  leaving.abort();
  clearNotice();
  const { signal } = (leaving = new AbortController());
  const { named } = address();
  const view = VIEWS.has(named) ? named : "overview";
  const [draw, title, tab = view] = VIEWS.get(view);
  main.ariaBusy = "true";
  let content, keepUp;
  try {
    const asked = [call("memory/describe", {}, signal), call("memory/list_namespaces", { page_size: 1000 }, signal)];
    const known = await Promise.all(asked);
    const pageAt = (at) => new Page(new URLSearchParams(address().query), at, signal, ...known);
    const [page, watch] = [pageAt(place), new Watch()];
    if (!page.params.get("namespace")) noteUsual(page.namespace);
    showHeader(tab, page);
    await watch.start(page.namespace, signal);
    const { token } = watch;
    keepUp = () => follow(watch, token, (at) => draw(pageAt(at)), signal);
    content = await draw(page);
  } catch (error) {
    if (error.code === "UNAUTHENTICATED") [content, keepUp] = [askForKey(), null];
    else content = [problem(error), button("Try again", show)];
  }
  if (signal.aborted) return;
  const typedIn = main.contains(document.activeElement) && document.activeElement.name;
  fill(main, content);
  main.ariaBusy = "false";
  document.title = `${title} · memsvc`;
  // Arrow keys change the namespace at once, so its picker keeps the focus.
  if (!document.activeElement.closest("#namespace")) {
    const same = typedIn && main.querySelector(`[name="${typedIn}"]`);
    (same || main.querySelector("[data-first]") || main).focus({ preventScroll: true });
  }
  place.restore();
  keepUp?.();
}

function showHeader(tab, page) {
  const tabs = [...VIEWS].filter(([, [, , other]]) => !other);
  fill(
    document.querySelector("nav"),
    tabs.map(([name, [, title]]) => el("a", { href: page.link(name), "aria-current": name === tab && "page" }, title)),
  );
  const picker = page.knowsEveryNamespace
    ? select("namespace", page.namespaces.map((name) => [name, name]), page.namespace)
    : input("namespace", page.namespace);
  picker.addEventListener("change", () => go(link(tab, page.knowsEveryNamespace ? picker.value : picker.value.trim())));
  const hadFocus = document.activeElement.name === "namespace";
  fill(
    document.querySelector("#namespace"),
    field("Namespace", picker),
    !page.mayWrite && el("span.badge", {}, "read only"),
    hasKey() && button("Sign out", signOut),
  );
  if (hadFocus) picker.focus();
}

// With the key go the drafts, and what could be undone.
function signOut() {
  sessionStorage.clear();
  location.replace(location.pathname);
}

function askForKey() {
  const refused = hasKey();
  dropKey();
  document.querySelectorAll("nav, #namespace").forEach((part) => fill(part));
  const submit = ({ key }) => {
    setKey(key);
    show();
  };
  const secret = input("key", "", { type: "password", required: true, "data-first": true, pattern: "[ -~]+" });
  return el(
    "section.panel.narrow",
    {},
    el("h1", {}, "This server needs an API key"),
    refused && problem(new Error("The server does not know that key, or it was revoked.")),
    form("stack", submit, field("API key", secret), el("button.primary", {}, "Open")),
    el("p.quiet", {}, "It stays in this tab. An operator makes one with ", el("code", {}, "memsvc keys create"), "."),
  );
}

addEventListener("hashchange", show);
show();
