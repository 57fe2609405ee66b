// The place where a form says why it was refused: beside the field that is at fault, or else above its buttons.

import { el, fill, problem } from "./dom.js";

// Shows the error, and `more` below it. If the form's view was left, the error goes on to the notice.
export function refuse(form, error, ...more) {
  if (!form.isConnected) throw error;
  const place = form.querySelector("#refusal") ?? el("div", { id: "refusal" });
  const control = error.field && form.elements[error.field];
  for (const each of form.elements) {
    each.ariaInvalid = each === control ? "true" : null;
    if (each === control) each.setAttribute("aria-describedby", place.id);
    else each.removeAttribute("aria-describedby");
  }
  fill(place, problem(error), more);
  if (!control) return form.lastChild.before(place);
  control.closest("label, .field").after(place);
  control.focus();
}
