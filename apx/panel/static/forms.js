// Forms are sent without leaving the page, so a refusal keeps all that was typed.

import { post } from "./api.js";
import { clearErrors, showErrors } from "./field-errors.js";
import { pauseUpdates, refresh } from "./live.js";
import { showToast, saveToastForNextPage } from "./toast.js";

export function fill(regions) {
  for (const [id, html] of Object.entries(regions)) document.getElementById(id).innerHTML = html;
}

export function handleForms() {
  document.addEventListener("input", ({ target }) => {
    target.form?.classList.add("dirty");
    const field = target.closest("[data-field]");
    if (field) clearErrors(field);
  });
  addEventListener("beforeunload", (event) => {
    if (document.querySelector("form.dirty[data-warn-unsaved]")) event.preventDefault();
  });
  document.addEventListener("click", (event) => {
    const isSecondClick = event.detail > 1;
    if (isSecondClick && event.target.closest("form[method=post] button")) event.preventDefault();
  });
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.getAttribute("method") !== "post") return;
    event.preventDefault();
    if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
    form.ariaBusy = "true";
    if (form.dataset.clears) fill({ [form.dataset.clears]: "" });
    // `form.action` would be the editor's field of that name.
    const [answer] = await Promise.all([post(form.getAttribute("action"), form), pauseUpdates()]);
    form.ariaBusy = null;
    clearErrors(form);
    if (!answer.errors) return showResult(form, answer);
    showErrors(form, answer.errors);
    refresh();
  });
}

function showResult(form, { message, location: next, regions, undo }) {
  if (Object.keys(regions).length) return fill(regions);
  form.classList.remove("dirty");
  if (next) {
    saveToastForNextPage(message);
    location.assign(next);
  } else {
    form.reset();
    showToast(message, undo);
    refresh(form.closest("[data-reviewed]"));
  }
}

/** Under a field with `data-parse-url`, show how the server reads what is typed. */
export function showParsedValues() {
  document.addEventListener("input", async ({ target }) => {
    if (!target.dataset.parseUrl) return;
    const typed = target.value;
    const { message } = await post(target.dataset.parseUrl, target.form);
    if (target.value === typed) target.nextElementSibling.value = message ?? "";
  });
}
