// Runs one plugin, inside the sandbox. It talks with apx in lines of JSON over stdin and stdout; stderr is the log.
// The plugin shares this process, so apx trusts nothing that comes from here.

import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";

const MAX_REQUEST_BYTES = 2 ** 20;
const MAX_RESPONSE_BYTES = 20 * 2 ** 20;
const MAX_CONTEXT_LENGTH = 4000;
const FETCHES_AT_ONCE = 4;

const write = process.stdout.write.bind(process.stdout);
const send = (message) => write(`\n${JSON.stringify(message)}\n`);
process.stdout.write = process.stderr.write.bind(process.stderr);
for (const name of Object.keys(process.env)) delete process.env[name];

const listeners = [];
const providers = [];
const fetches = new Map();
const waitingToFetch = [];
let freeToFetch = FETCHES_AT_ONCE;
let lastFetch = 0;

async function logged(work) {
  try {
    return await work();
  } catch (error) {
    console.error(error);
  }
}

async function askToFetch(request) {
  if (freeToFetch > 0) freeToFetch--;
  else await new Promise((resolve) => waitingToFetch.push(resolve));
  const id = ++lastFetch;
  const answer = await new Promise((resolve) => {
    fetches.set(id, resolve);
    send({ fetch: id, ...request });
  });
  fetches.delete(id);
  if (waitingToFetch.length) waitingToFetch.shift()();
  else freeToFetch++;
  return answer;
}

function aborted(signal) {
  signal.throwIfAborted();
  return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
}

async function fetchThroughApx(input, init) {
  const request = new Request(input, init);
  const sent = Buffer.from(await request.arrayBuffer());
  if (sent.length > MAX_REQUEST_BYTES) throw new TypeError("A request's body may be 1 MiB at most.");
  const { url, method, redirect, signal } = request;
  const answer = await Promise.race([
    aborted(signal),
    askToFetch({ url, method, redirect, headers: [...request.headers], body: sent.toString("base64") }),
  ]);
  if (answer.error) throw new TypeError(answer.error);
  const headers = new Headers(answer.headers);
  let body = Buffer.from(answer.body, "base64");
  if (body.length && headers.get("content-encoding") === "gzip") {
    body = gunzipSync(body, { maxOutputLength: MAX_RESPONSE_BYTES });
  }
  const response = new Response(body.length ? body : null, { status: answer.status, statusText: answer.reason, headers });
  return Object.defineProperties(response, { url: { value: answer.url }, redirected: { value: answer.redirected } });
}

function apiFor({ dataDir, secrets, observe, context }) {
  return Object.freeze({
    dataDir,
    secrets: Object.freeze(secrets),
    log: (...values) => console.error(...values),
    fetch: fetchThroughApx,
    on(type, listener) {
      if (!observe.includes(type)) console.error(`${type} will not arrive: it is not in the manifest's \`observe\`.`);
      listeners.push({ type, listener });
    },
    context(provider) {
      if (!context) console.error("Context will not be asked for: the manifest lacks `context: true`.");
      providers.push(provider);
    },
  });
}

const answers = {
  async activate(setup) {
    const plugin = await import(pathToFileURL(setup.entry));
    const activate = [plugin.default, plugin.activate].find((found) => typeof found === "function");
    if (!activate) throw new Error("The plugin must export a function, as its default or as `activate`.");
    await activate(apiFor(setup));
  },
  async event(event) {
    for (const { type, listener } of listeners) if (type === event.type) await logged(() => listener(event));
  },
  async context(about) {
    const texts = await Promise.all(providers.map((provider) => logged(() => provider(about))));
    const text = texts.filter((found) => found && typeof found === "string").join("\n");
    // Enough for apx to see that it is too long, whatever its characters.
    return text.slice(0, 2 * MAX_CONTEXT_LENGTH + 1);
  },
  ping() {},
};

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const message = JSON.parse(line);
    if (message.fetched) fetches.get(message.fetched)?.(message);
    else send({ answer: message.id, value: await answers[message.ask](message.about) });
  })
  .on("close", () => process.exit());
