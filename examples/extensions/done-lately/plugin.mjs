import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";

const WEEK = 7 * 24 * 60 * 60 * 1000;
const MOST_TOLD = 20;

export default function activate(api) {
  const file = `${api.dataDir}/done.json`;
  const load = () => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : []);
  const isRecent = (task) => Date.parse(task.touched) > Date.now() - WEEK;

  api.on("task.updated", ({ task }) => {
    const done = load().filter((other) => other.id !== task.id && isRecent(other));
    if (task.state === "done") done.push(task);
    // A plugin can be ended at any moment, so the file is replaced whole.
    writeFileSync(`${file}.new`, JSON.stringify(done));
    renameSync(`${file}.new`, file);
    api.log(`Task ${task.id} is ${task.state}.`);
  });

  api.context(({ project }) => {
    const done = load().filter((task) => isRecent(task) && ["home", task.project].includes(project));
    const lines = done.slice(-MOST_TOLD).map((task) => `- ${task.title.slice(0, 150)}`);
    return lines.length ? `The owner finished these in the past week:\n${lines.join("\n")}` : "";
  });
}
