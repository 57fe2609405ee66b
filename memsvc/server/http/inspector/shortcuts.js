// Single keys: j and k move between items, and any other presses the button that shows it.

const STEPS = { j: 1, k: -1 };

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, textarea, select, dialog")) return;
  const item = target.closest(".item");
  if (Object.hasOwn(STEPS, key)) {
    const items = [...document.querySelectorAll(".item")];
    items[item ? items.indexOf(item) + STEPS[key] : 0]?.focus();
  } else if (!event.repeat) {
    const within = [item, document.querySelector("#notice")].filter(Boolean);
    const buttons = within.flatMap((each) => [...each.querySelectorAll("button")]);
    buttons.find((each) => each.ariaKeyShortcuts === key)?.click();
  }
});
