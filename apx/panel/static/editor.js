// The editor shows the fields that fit the action, and the file as it would be saved.

import { post } from "./api.js";
import { fill } from "./forms.js";

const TYPING_PAUSE = 200;
const form = document.getElementById("editor");
let timer;
let asked = 0;

function showFittingFields() {
  const [action, mode] = ["action", "schedule.mode"].map((name) => form.elements[name].value);
  for (const part of form.querySelectorAll("[data-actions]")) part.hidden = !part.dataset.actions.split(" ").includes(action);
  for (const part of form.querySelectorAll("[data-mode]")) part.hidden = !part.dataset.mode.split(" ").includes(mode);
}

async function preview() {
  const turn = ++asked;
  const { regions } = await post(form.dataset.preview, form);
  if (!regions || turn !== asked) return;
  fill(regions);
  scrollToChange();
}

function scrollToChange() {
  const change = form.querySelector(".diff :is(ins, del)");
  if (change) change.parentElement.scrollTop = change.offsetTop - change.parentElement.clientHeight / 3;
}

if (form) {
  form.addEventListener("input", () => {
    showFittingFields();
    clearTimeout(timer);
    timer = setTimeout(preview, TYPING_PAUSE);
  });
  addEventListener("beforeunload", (event) => form.classList.contains("touched") && event.preventDefault());
  showFittingFields();
  preview();
}
