// What every page does: finish signing in, send its forms, and keep itself up to date.

import { keepKey, sendForms } from "./forms.js";
import { followChanges } from "./live.js";
import { sayWhatWasKept } from "./toast.js";

keepKey();
sayWhatWasKept();
sendForms();
followChanges();

// A routine's bars are one stop for Tab, and the arrows move among them.
document.addEventListener("keydown", ({ key, target }) => {
  if (!target.matches("a.bar")) return;
  if (key === "ArrowLeft") target.previousElementSibling?.focus();
  if (key === "ArrowRight") target.nextElementSibling?.focus();
});
