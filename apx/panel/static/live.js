// Keeping a page up to date in place, so that focus, scrolling and open folds survive.

import { request } from "./api.js";

// A refresh is followed by a rest several times as long, so that a busy ledger cannot keep apx drawing pages.
const SHORTEST_REST = 300;
const REST_FACTOR = 5;
const RECONNECT_DELAY = 2000;
const DOUBLE_TAP_TIME = 450;

let asked = 0;
let stillness;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Keep the page from changing for a moment, so that the second half of a double tap lands where the first did. */
export function holdStill() {
  stillness = sleep(DOUBLE_TAP_TIME);
  return stillness;
}

/** `actedOn` is a reviewed part that the owner has just changed, and so expects to see anew. */
export async function refresh(actedOn) {
  actedOn?.removeAttribute("data-reviewed");
  const turn = ++asked;
  const response = await request(location.href).catch(() => null);
  const html = await response?.text().catch(() => "");
  await stillness;
  if (turn !== asked || !html) return;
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
  const onChange = oneAtATime(refresh);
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

function oneAtATime(work) {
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

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // What is up for approval must never change under the reader's hand.
  const [seen, now] = [old.dataset.reviewed, fresh.dataset.reviewed];
  if (seen && now && seen !== now) return old.classList.add("stale");
  if (old.matches("form.touched, form:has(.error), [aria-busy], [data-filled]") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

/** Children pair up by id, and the rest in order. One that is in its place already is not moved. */
function morphChildren(old, fresh) {
  const kindOf = (node) => node.id || node.nodeName;
  const unpaired = new Map();
  for (const child of old.childNodes) {
    if (!unpaired.has(kindOf(child))) unpaired.set(kindOf(child), []);
    unpaired.get(kindOf(child)).push(child);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const twin = unpaired.get(kindOf(child))?.shift();
    if (twin) morph(twin, child);
    return twin ?? child;
  });
  for (const child of [...unpaired.values()].flat()) {
    if (child.contains(document.activeElement)) moveFocusFrom(child);
    child.remove();
  }
  let cursor = old.firstChild;
  for (const child of wanted) {
    // Moving an element takes the focus from it, so the text in its way is what moves.
    while (child.nodeType === Node.ELEMENT_NODE && child.parentNode === old && cursor.nodeType === Node.TEXT_NODE) {
      const text = cursor;
      cursor = text.nextSibling;
      text.remove();
    }
    if (child === cursor) cursor = cursor.nextSibling;
    else old.insertBefore(child, cursor);
  }
}

/** Give the focus to a link next to an element that is about to go. On a button, a held key would act again. */
function moveFocusFrom(element) {
  const neighbour = element.nextElementSibling ?? element.previousElementSibling;
  (neighbour?.querySelector("a") ?? document.getElementById("main")).focus({ preventScroll: true });
}
