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

// With a `key`, that key presses it while the focus is in its item.
export const button = (label, click, kind = "plain", key = null) =>
  el(
    `button.${kind}`,
    { type: "button", click, "aria-keyshortcuts": key },
    label,
    key && el("kbd", { "aria-hidden": "true" }, key),
  );

export const field = (label, control) => el("label", {}, el("span", {}, label), control);
export const input = (name, value, more = {}) => el("input", { name, value, autocomplete: "off", ...more });
export const numeric = (name, value, min, max, step) => input(name, value, { min, max, step, type: "number", required: true });
export const checkbox = (label, name, checked) =>
  el("label.check", {}, el("input", { name, type: "checkbox", checked: Boolean(checked) }), label);
export const suggestions = (id, values) => el("datalist", { id }, values.map((value) => el("option", { value })));
export const panel = (title, ...children) => el("section.panel", {}, el("h2", {}, title), children);
export const heading = (title, ...beside) => el("div.heading", {}, el("h1", {}, title), beside);
export const quiet = (...children) => el("p.quiet", {}, children);
export const prose = (...children) => el("p.text", { dir: "auto" }, children);

export function select(name, options, chosen) {
  const each = options.map(([value, label]) => el("option", { value, selected: value === chosen }, label));
  return el("select", { name }, each);
}

// `submit` gets the fields by name, trimmed, and the form.
export function form(kind, submit, ...children) {
  const submitted = (event) => {
    event.preventDefault();
    const values = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]);
    submit(Object.fromEntries(values), event.target);
  };
  return el(`form.${kind}`, { submit: submitted }, children);
}

export function problem(error) {
  const message = error.name === "AbortError" ? "" : error.message;
  return message && el("p.problem", { role: "alert" }, message);
}

// Resolves to whether the person agreed. Escape, the focused button and `signal` all decline.
export function confirmed(signal, question, detail, action) {
  signal.throwIfAborted();
  const dialog = el("dialog", { "aria-label": question });
  const cancel = button("Cancel", () => dialog.close());
  const agree = button(action, () => dialog.close("yes"), "danger");
  document.body.append(fill(dialog, el("h2", {}, question), detail, el("div.actions", {}, cancel, agree)));
  dialog.showModal();
  cancel.focus();
  signal.addEventListener("abort", () => dialog.close());
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
