// Short messages about what an action did.

import { renderMessage } from "./message.js";

const SHOWN_FOR = 5000;
const UNDO_SHOWN_FOR = 15000;

/** `undo` is the HTML of a form that takes the action back. */
export function showToast(text, undo) {
  const toast = renderMessage(text, "toast");
  if (undo) toast.insertAdjacentHTML("beforeend", undo);
  document.getElementById("toast").replaceChildren(toast);
  setTimeout(() => toast.remove(), undo ? UNDO_SHOWN_FOR : SHOWN_FOR);
}

/** An error stays until it is closed, or another toast replaces it. */
export function showErrorToast(text) {
  const toast = renderMessage(text, "toast bad");
  const close = Object.assign(document.createElement("button"), { className: "button", textContent: "Close" });
  close.addEventListener("click", () => toast.remove());
  toast.append(close);
  document.getElementById("toast").replaceChildren(toast);
}

export function saveToastForNextPage(text) {
  sessionStorage.setItem("toast", text);
}

export function showSavedToast() {
  const text = sessionStorage.getItem("toast");
  sessionStorage.removeItem("toast");
  if (text) showToast(text);
}
