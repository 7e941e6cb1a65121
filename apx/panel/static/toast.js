// Short messages about what an action did.

const SHOWN_FOR = 5000;
const UNDO_SHOWN_FOR = 15000;

/** A message from apx as an element. Its backticks mark code; the rest stays text. */
export function sentence(text, className) {
  const paragraph = Object.assign(document.createElement("p"), { className });
  text.split("`").forEach((piece, index) => {
    paragraph.append(index % 2 ? Object.assign(document.createElement("code"), { textContent: piece }) : piece);
  });
  return paragraph;
}

/** `undo` is the HTML of a form that takes the action back. */
export function say(text, undo) {
  const toast = sentence(text, "toast");
  if (undo) toast.insertAdjacentHTML("beforeend", undo);
  document.getElementById("said").replaceChildren(toast);
  setTimeout(() => toast.remove(), undo ? UNDO_SHOWN_FOR : SHOWN_FOR);
}

/** It stays until it is closed, or something else is said. */
export function complain(text) {
  const toast = sentence(text, "toast bad");
  const close = Object.assign(document.createElement("button"), { className: "button", textContent: "Close" });
  close.addEventListener("click", () => toast.remove());
  toast.append(close);
  document.getElementById("said").replaceChildren(toast);
}

export function sayOnNextPage(text) {
  sessionStorage.setItem("said", text);
}

export function sayWhatWasKept() {
  const text = sessionStorage.getItem("said");
  sessionStorage.removeItem("said");
  if (text) say(text);
}
