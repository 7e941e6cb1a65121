// Keeping a page up to date.

import { request } from "./api.js";
import { morph } from "./morph.js";

// A refresh is followed by a rest several times as long, so that a busy ledger cannot keep apx drawing pages.
const SHORTEST_REST = 300;
const REST_FACTOR = 5;
const RECONNECT_DELAY = 2000;
const DOUBLE_TAP_TIME = 450;

let latestRequest = 0;
let updatePause;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Keep the page from changing for a moment, so that the second half of a double tap lands where the first did. */
export function pauseUpdates() {
  updatePause = sleep(DOUBLE_TAP_TIME);
  return updatePause;
}

/** `actedOn` is a reviewed part that the owner has just changed, and so expects to see anew. */
export async function refresh(actedOn) {
  actedOn?.removeAttribute("data-reviewed");
  const thisRequest = ++latestRequest;
  const response = await request(location.href).catch(() => null);
  const html = await response?.text().catch(() => "");
  await updatePause;
  if (thisRequest !== latestRequest || !html) return;
  document.getElementById("signed-out").hidden = response.status !== 401;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    // Regions can be nested, and morphing takes nodes out of the fresh one.
    if (fresh) morph(region, fresh.cloneNode(true));
  }
}

/** A hidden tab lets go of its stream: browsers allow only six connections to one host. */
export function followChanges() {
  const onChange = throttle(refresh);
  let controller;
  const follow = async () => {
    controller?.abort();
    controller = new AbortController();
    const { signal } = controller;
    while (!document.hidden && !signal.aborted) {
      await readEvents(signal, onChange);
      await sleep(RECONNECT_DELAY);
    }
  };
  document.addEventListener("visibilitychange", follow);
  follow();
}

/** Call `onChange` for whatever the stream sends, until it ends. An `EventSource` could not send the key. */
async function readEvents(signal, onChange) {
  const response = await request("/events", { signal }).catch(() => null);
  if (signal.aborted) return;
  const isSignedOut = response?.status === 401;
  document.getElementById("signed-out").hidden = !isSignedOut;
  document.getElementById("offline").hidden = isSignedOut || response?.ok;
  if (response?.ok) await response.body.pipeTo(new WritableStream({ write: () => void onChange() })).catch(() => {});
}

/** Run `work` once at a time, with a rest after each. Calls that come meanwhile become one more run. */
function throttle(work) {
  let isBusy = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    while (isWanted && !isBusy) {
      [isBusy, isWanted] = [true, false];
      const start = performance.now();
      await work();
      const rest = Math.max(SHORTEST_REST, REST_FACTOR * (performance.now() - start));
      await sleep(rest);
      isBusy = false;
    }
  };
}
