// Try and Replay start a trial of the form as it stands, and show its progress until it ends.

import { post } from "./api.js";
import { sleep } from "./live.js";
import { renderMessage } from "./message.js";

const POLL_INTERVAL = 400;
const form = document.getElementById("editor");
const region = document.getElementById("trial");
const buttons = document.querySelectorAll("[data-trial]");
const outdated = renderMessage("The form has changed since this began.", "note");
let shown;
let isOutdated = false;

function markIfOutdated() {
  if (isOutdated && region.hasChildNodes() && !outdated.isConnected) region.prepend(outdated);
}

async function update(url, fields) {
  const { regions, errors } = await post(url, fields);
  // Drawing the same again would take the focus from Stop.
  if (errors) region.replaceChildren(...errors.map(({ message }) => renderMessage(message, "note bad")));
  else if (regions.trial !== shown) region.innerHTML = regions.trial;
  shown = regions?.trial;
  markIfOutdated();
}

const runningJob = () => region.querySelector("[data-job]")?.dataset.job;

async function follow(url) {
  for (const button of buttons) button.disabled = true;
  isOutdated = false;
  outdated.remove();
  await update(url, form);
  region.scrollIntoView({ block: "nearest" });
  while (runningJob()) {
    await sleep(POLL_INTERVAL);
    await update(runningJob());
  }
  for (const button of buttons) button.disabled = false;
}

for (const button of buttons) button.addEventListener("click", () => follow(button.dataset.trial));
form.addEventListener("input", () => {
  isOutdated = true;
  markIfOutdated();
});
region.addEventListener("click", ({ target }) => target.matches("[data-stop]") && post(`${runningJob()}/stop`));
