// Forms are sent without leaving the page, so a refusal keeps all that was typed.

import { post } from "./api.js";
import { holdStill, refresh } from "./live.js";
import { complain, say, sayOnNextPage, sentence } from "./toast.js";

export function fill(regions) {
  for (const [id, html] of Object.entries(regions)) document.getElementById(id).innerHTML = html;
}

export function sendForms() {
  document.addEventListener("input", ({ target }) => {
    target.form?.classList.add("touched");
    const field = target.closest("[data-field]");
    if (field) clearErrors(field);
  });
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  });
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.getAttribute("method") !== "post") return;
    event.preventDefault();
    if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
    form.ariaBusy = "true";
    if (form.dataset.fills) fill({ [form.dataset.fills]: "" });
    // `form.action` would be the editor's field of that name.
    const [answer] = await Promise.all([post(form.getAttribute("action"), form), holdStill()]);
    form.ariaBusy = null;
    clearErrors(form);
    if (!answer.errors) return carryOn(form, answer);
    showErrors(form, answer.errors);
    refresh();
  });
}

function carryOn(form, { said, location: next, regions, undo }) {
  if (Object.keys(regions).length) return fill(regions);
  form.classList.remove("touched");
  if (next) {
    sayOnNextPage(said);
    location.assign(next);
  } else {
    form.reset();
    say(said, undo);
    refresh(form.closest("[data-reviewed]"));
  }
}

function clearErrors(part) {
  for (const error of part.querySelectorAll(".error")) error.remove();
  for (const control of part.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

function showErrors(form, errors) {
  const fields = [form, ...form.querySelectorAll("[data-field]")];
  errors.forEach(({ field: name, message }, index) => {
    const field = fields.find((each) => `${name}.`.startsWith(`${each.dataset.field}.`) && !each.closest("[hidden]"));
    const place = field ?? form.querySelector("[data-errors]");
    if (!place) return complain(message);
    const error = Object.assign(sentence(message, "error"), { id: `error-${index}`, role: "alert" });
    place.append(error);
    place.closest("details")?.setAttribute("open", "");
    const control = field?.querySelector(":checked:is(input)") ?? field?.querySelector("input, textarea, select");
    control?.setAttribute("aria-invalid", "true");
    control?.setAttribute("aria-describedby", error.id);
  });
  form.querySelector("[aria-invalid]")?.focus();
}

/** Under a field with `data-read-by`, show how the server reads what is typed. */
export function showReadings() {
  document.addEventListener("input", async ({ target }) => {
    if (!target.dataset.readBy) return;
    const typed = target.value;
    const { said } = await post(target.dataset.readBy, target.form);
    if (target.value === typed) target.nextElementSibling.value = said ?? "";
  });
}
