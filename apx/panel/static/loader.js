// A navigation cannot carry the key, so this fetches the page with it, and signs in first if the address has a token.
// It blocks and writes into the parser on purpose. The browser then treats the page as one that the server sent: it
// paints nothing in between, and restores the scroll position and the forms after Back.

function get(url) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.setRequestHeader("X-Apx-Key", localStorage.getItem("key") ?? "");
  request.send();
  return request;
}

function takeTokenFromAddress() {
  const address = new URL(location.href);
  const token = address.searchParams.get("token");
  if (token === null) return "";
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  return token.trim();
}

function fetchPage() {
  const token = takeTokenFromAddress();
  const page = get(location.href);
  if (page.status !== 401 || !token) return page;
  const key = get(`/key?${new URLSearchParams({ token })}`);
  if (key.status !== 200) return key;
  localStorage.setItem("key", key.responseText);
  return get(location.href);
}

function writeText(text) {
  document.write("<pre></pre>");
  document.querySelector("pre").textContent = text;
}

try {
  const page = fetchPage();
  // Anything else, such as a file that a run wrote, must not become markup.
  if (page.getResponseHeader("Content-Type")?.startsWith("text/html")) document.write(page.responseText);
  else writeText(page.responseText);
} catch (error) {
  const isBlocked = error.name === "SecurityError";
  writeText(isBlocked ? "To use the panel, let this site store data." : "apx is not answering. Reload to try again.");
}
