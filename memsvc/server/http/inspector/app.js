// Shows the view that the address names, and asks for a key when the server wants one.

import { call, dropKey, hasKey, setKey } from "./api.js";
import { browse } from "./browse.js";
import { button, el, field, fill, form, problem, select } from "./dom.js";
import { memory } from "./memory.js";
import { overview } from "./overview.js";
import { go, link } from "./parts.js";
import { tryRecall } from "./recall.js";

const VIEWS = new Map(Object.entries({ overview, browse, recall: tryRecall, memory }));
const TABS = { overview: "Overview", browse: "Browse", recall: "Recall" };
const main = document.querySelector("main");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [named, query] = location.hash.slice(1).split("?");
  const view = VIEWS.has(named) ? named : "overview";
  const params = Object.fromEntries(new URLSearchParams(query));
  main.ariaBusy = "true";
  try {
    const listed = await call("list_namespaces", { page_size: 1000 }, signal);
    const names = listed.namespaces;
    const namespace = params.namespace || (names.includes("default") ? "default" : (names[0] ?? "default"));
    showHeader(view, namespace, listed);
    const content = await VIEWS.get(view)({ ...params, namespace }, signal);
    if (signal.aborted) return;
    fill(main, content);
  } catch (error) {
    if (signal.aborted) return;
    fill(main, error.code === "UNAUTHENTICATED" ? askForKey() : [problem(error), button("Try again", show)]);
  }
  main.ariaBusy = "false";
  document.title = `${TABS[view] ?? "Memory"} · memsvc`;
  // Arrow keys change the namespace at once, so its picker keeps the focus.
  if (!document.activeElement.closest("#namespace")) (main.querySelector("[autofocus]") ?? main).focus();
}

function showHeader(view, namespace, listed) {
  const tabs = Object.entries(TABS).map(([name, label]) =>
    el("a", { href: link(name, namespace), "aria-current": name === view && "page" }, label),
  );
  fill(document.querySelector("nav"), tabs);

  const names = [...new Set([...listed.namespaces, namespace])];
  // A key for a namespace that is still empty lists none, and its name must be typed.
  const picker = listed.next_page_token || !listed.namespaces.length
    ? el("input", { name: "namespace", value: namespace })
    : select("namespace", names.map((name) => [name, name]), namespace);
  picker.addEventListener("change", () => go(link(view in TABS ? view : "browse", picker.value)));
  const holder = document.querySelector("#namespace");
  const hadFocus = document.activeElement.name === "namespace";
  fill(holder, field("Namespace", picker), hasKey() && button("Sign out", signOut));
  if (hadFocus) picker.focus();
}

function signOut() {
  dropKey();
  location.hash = "";
  show();
}

function askForKey() {
  const refused = hasKey();
  dropKey();
  document.querySelectorAll("nav, #namespace").forEach((part) => fill(part));
  const submit = ({ key }) => {
    setKey(key.trim());
    show();
  };
  const input = { name: "key", type: "password", required: true, autofocus: true, pattern: "[ -~]+" };
  return el(
    "section.panel.narrow",
    {},
    el("h1", {}, "This server needs an API key"),
    refused && problem(new Error("The server does not know that key, or it was revoked.")),
    form("stack", submit, field("API key", el("input", input)), el("button.primary", {}, "Open")),
    el("p.quiet", {}, "It stays in this tab. An operator makes one with ", el("code", {}, "memsvc keys create"), "."),
  );
}

addEventListener("hashchange", show);
show();
