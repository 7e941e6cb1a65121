// What every page does: send its forms, and keep itself up to date.

import { handleForms, showParsedValues } from "./forms.js";
import { followChanges, refresh } from "./live.js";
import { showSavedToast } from "./toast.js";

showSavedToast();
handleForms();
showParsedValues();
followChanges();

// A link to more of the same page keeps the reader's place.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  refresh();
});

// A routine's bars are one stop for Tab, and the arrows move among them.
document.addEventListener("keydown", ({ key, target }) => {
  if (!target.matches("a.bar")) return;
  if (key === "ArrowLeft") target.previousElementSibling?.focus();
  if (key === "ArrowRight") target.nextElementSibling?.focus();
});
