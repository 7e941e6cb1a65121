// Showing why a form was refused, beside the fields at fault.

import { renderMessage } from "./message.js";
import { showErrorToast } from "./toast.js";

export function clearErrors(part) {
  for (const error of part.querySelectorAll(".error")) error.remove();
  for (const control of part.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

export function showErrors(form, errors) {
  const fields = [form, ...form.querySelectorAll("[data-field]")];
  errors.forEach(({ field: name, message }, index) => {
    const field = fields.find((each) => `${name}.`.startsWith(`${each.dataset.field}.`) && !each.closest("[hidden]"));
    const place = field ?? form.querySelector("[data-errors]");
    if (!place) return showErrorToast(message);
    const error = Object.assign(renderMessage(message, "error"), { id: `error-${index}`, role: "alert" });
    place.append(error);
    place.closest("details")?.setAttribute("open", "");
    const control = field?.querySelector(":checked:is(input)") ?? field?.querySelector("input, textarea, select");
    control?.setAttribute("aria-invalid", "true");
    control?.setAttribute("aria-describedby", error.id);
  });
  form.querySelector("[aria-invalid]")?.focus();
}
