// The editor shows the fields that fit the action, and the file as it would be saved.

import { post } from "./api.js";
import { fill } from "./forms.js";

const TYPING_PAUSE = 200;
const form = document.getElementById("editor");
let timer;
let latestRequest = 0;

function showRelevantFields() {
  showOnly("actions", form.elements.action.value);
  showOnly("mode", form.elements["schedule.mode"].value);
}

/** Hide each part whose list in this data attribute lacks the value. */
function showOnly(attribute, value) {
  for (const part of form.querySelectorAll(`[data-${attribute}]`)) {
    part.hidden = !part.dataset[attribute].split(" ").includes(value);
  }
}

async function preview() {
  const thisRequest = ++latestRequest;
  const { regions } = await post(form.dataset.preview, form);
  if (!regions || thisRequest !== latestRequest) return;
  fill(regions);
  scrollToChange();
}

function scrollToChange() {
  const change = form.querySelector(".diff :is(ins, del)");
  if (change) change.parentElement.scrollTop = change.offsetTop - change.parentElement.clientHeight / 3;
}

form.addEventListener("input", () => {
  showRelevantFields();
  clearTimeout(timer);
  timer = setTimeout(preview, TYPING_PAUSE);
});
showRelevantFields();
preview();
