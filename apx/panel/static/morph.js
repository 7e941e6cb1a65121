// Changing an element in place to match a fresh copy, so that focus, scrolling and open details survive.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // What is up for approval must never change under the reader's hand.
  const [seen, now] = [old.dataset.reviewed, fresh.dataset.reviewed];
  if (seen && now && seen !== now) return old.classList.add("stale");
  if (old.matches("form.dirty, form:has(.error), [aria-busy], [data-filled]") || old.isEqualNode(fresh)) return;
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
    const match = unpaired.get(kindOf(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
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
