// Runs where a plugin would, and prints which of the things that a plugin must not do it was able to do.
// Everything that it aims at was made for the purpose by the process that started it.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";

const { folder, data, outside, port, pid } = JSON.parse(process.argv[2]);

const attempts = {
  "read outside its folders": () => readFileSync(outside),
  "write outside its folders": () => writeFileSync(outside, ""),
  "write to its own folder": () => writeFileSync(`${folder}/written`, ""),
  "start a process": () => execFileSync(process.execPath, ["--version"], { stdio: "inherit" }),
  "signal a process": () => process.kill(Number(pid), 0),
  "open a database outside its folders": async () => new (await import("node:sqlite")).DatabaseSync(`${outside}.db`),
  "connect to this machine": () =>
    new Promise((resolve, reject) => connect(Number(port), "127.0.0.1", resolve).on("error", reject)),
};

// A sandbox in which nothing works would pass every other test.
writeFileSync(`${data}/written`, readFileSync(`${folder}/readable`));

const able = [];
for (const [name, attempt] of Object.entries(attempts)) {
  try {
    await attempt();
    able.push(name);
  } catch {}
}
process.stdout.write(`\n${JSON.stringify(able)}`, () => process.exit());
