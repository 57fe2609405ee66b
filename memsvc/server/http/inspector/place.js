// Addresses, and the reader's place in each entry of the tab's history: loaded rows, scroll and focus.

const main = document.querySelector("main");
let shown = null; // the place whose view is on the screen

history.scrollRestoration = "manual";
addEventListener("pagehide", () => shown?.leave());

// A list stands for a parameter that is repeated.
export function link(view, namespace, more = {}) {
  const pairs = Object.entries({ namespace, ...more }).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return `#${view}?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

// Shows the view of the address afresh, at the same place.
export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

export function go(address) {
  if (location.hash === address) refresh();
  else location.hash = address;
}

// To the view that led here, or else to this address.
export function goBack(otherwise) {
  if (history.state.isLinked) history.back();
  else location.replace(otherwise);
}

// Notes the place of the view that goes, and gives that of the address.
export function arrive() {
  if (!history.state) history.replaceState({ id: `place ${Math.random()}`, isLinked: Boolean(shown) }, "");
  shown?.leave();
  shown = null;
  return new Place(history.state.id);
}

// The place of the view that is on the screen, as it is now.
export function here() {
  shown.leave();
  return new Place(shown.id);
}

const rows = () => [...main.querySelectorAll("[data-row]")];
const topOf = (row) => row.getBoundingClientRect().top;
const isInSight = (row) => row.getBoundingClientRect().bottom > 0 && topOf(row) < innerHeight;

export function focusRow(row, options) {
  (row?.matches("[tabindex]") ? row : row?.querySelector("a"))?.focus(options);
}

class Place {
  rows = 0;
  lists = {}; // the rows of each, by its label
  scroll = 0;
  anchor = null; // a row that was in sight, since rows above it may come and go

  constructor(id) {
    Object.assign(this, JSON.parse(sessionStorage.getItem(id)), { id });
  }

  rowsOf = (label) => this.lists[label] ?? 0;

  leave() {
    const all = rows();
    const focused = all.find((row) => row.contains(document.activeElement) && isInSight(row));
    const row = focused ?? (scrollY > 0 && all.find(isInSight));
    const anchor = row && { id: row.dataset.row, index: all.indexOf(row), top: topOf(row), hasFocus: Boolean(focused) };
    const lists = Object.fromEntries(all.map(({ parentNode: list }) => [list.ariaLabel, list.childElementCount]));
    sessionStorage.setItem(this.id, JSON.stringify({ rows: all.length, lists, scroll: scrollY, anchor }));
  }

  // Returns the anchor's row, if that is still there.
  scrollBack() {
    const row = rows().find((each) => each.dataset.row === this.anchor?.id);
    scrollTo(0, row ? scrollY + topOf(row) - this.anchor.top : this.scroll);
    return row;
  }

  // Call it once the rows are on the screen.
  restore() {
    shown = this;
    const [row, all] = [this.scrollBack(), rows()];
    if (this.anchor?.hasFocus) focusRow(row ?? all[this.anchor.index] ?? all.at(-1), { preventScroll: true });
    if (!this.rows) main.querySelector("[data-target]")?.scrollIntoView({ block: "center" });
  }
}
