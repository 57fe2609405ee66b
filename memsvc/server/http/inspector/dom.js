// Builds elements. Strings become text nodes and nothing is ever parsed as HTML: memories are untrusted.

export function el(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value === true) node.setAttribute(key, "");
    else if (value || value === 0 || value === "") node.setAttribute(key, value);
  }
  return fill(node, ...children);
}

// Replaces the children. One that is false, null or empty is left out.
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const button = (label, click, kind = "plain") =>
  el(`button.${kind}`, { type: "button", click }, label);

export const field = (label, control) => el("label", {}, el("span", {}, label), control);

export const panel = (title, ...children) => el("section.panel", {}, el("h2", {}, title), children);

export function select(name, options, chosen) {
  const each = options.map(([value, label]) => el("option", { value, selected: value === chosen }, label));
  return el("select", { name }, each);
}

export function form(kind, submit, ...children) {
  const submitted = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return el(`form.${kind}`, { submit: submitted }, children);
}

export function problem(error) {
  const message = error.name === "AbortError" ? "" : error.message;
  return message && el("p.problem", { role: "alert" }, message);
}

// Resolves to whether the person agreed. Escape and the focused button both decline.
export function confirmed(question, detail, action) {
  const dialog = el(
    "dialog",
    { "aria-label": question },
    el("h2", {}, question),
    el("p", {}, detail),
    el(
      "div.actions",
      {},
      button("Cancel", () => dialog.close()),
      button(action, () => dialog.close("yes"), "danger"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
