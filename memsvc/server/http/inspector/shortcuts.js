// Single keys: j and k move between items, and any other presses the control that shows it.

const STEPS = { j: 1, k: -1 };

// The control that a key stands for, in the item that has the focus or else in the notice.
export function controlFor(key) {
  const within = [document.activeElement.closest(".item"), document.querySelector("#notice")].filter(Boolean);
  const controls = within.flatMap((each) => [...each.querySelectorAll("[aria-keyshortcuts]")]);
  return controls.find((each) => each.ariaKeyShortcuts === key);
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input:not(.item > *), textarea, select, dialog")) return;
  if (Object.hasOwn(STEPS, key)) {
    const items = [...document.querySelectorAll(".item")];
    const item = target.closest(".item");
    items[item ? items.indexOf(item) + STEPS[key] : 0]?.focus();
  } else if (!event.repeat) controlFor(key)?.click();
});
