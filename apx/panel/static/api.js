// Requests to apx. Each carries the key, which the browser keeps for this origin alone.

export function request(url, options) {
  return fetch(url, { ...options, headers: { "X-Apx-Key": localStorage.getItem("key") ?? "" } });
}

/** Send a form, and return apx's answer: {errors}, or {message, location, regions, undo}. */
export async function post(url, form) {
  try {
    const body = new URLSearchParams(new FormData(form));
    const response = await request(url, { method: "POST", body, keepalive: !form });
    if (response.headers.get("Content-Type") === "application/json") return await response.json();
    return { errors: [{ field: "", message: await response.text() }] };
  } catch {
    return { errors: [{ field: "", message: "apx is not answering, so this may not have been done." }] };
  }
}
