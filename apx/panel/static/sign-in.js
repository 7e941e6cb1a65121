// A browser keeps the cookie back when a link comes from another site, and sends it when this page asks again.

const key = new URLSearchParams(location.hash.slice(1)).get("key");
const cameFromHere = document.referrer.startsWith(`${location.origin}/`);
// Any site can make a link with a key in it, so a key is tried before it is kept.
const answer = await fetch("/signed-in", key ? { method: "POST", headers: { "X-Apx-Key": key } } : {});
if (answer.ok && !cameFromHere) {
  if (key) localStorage.setItem("key", key);
  location.replace(location.origin + location.pathname + location.search);
}
