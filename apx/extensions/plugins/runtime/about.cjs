// Prints what the sandbox must know of this Node. It is written to run on versions that are too old, too.

const fs = require("fs");
const path = require("path");

const status = fs.existsSync("/proc/self/status") ? fs.readFileSync("/proc/self/status", "utf8") : "";
const libraries = process.report.getReport().sharedObjects.filter(path.isAbsolute);
// Distributions keep some of Node's own JavaScript outside its program.
const builtins = ((process.config.target_defaults || {}).defines || [])
  .filter((define) => define.startsWith("NODE_SHARED_BUILTIN_"))
  .map((define) => path.dirname(define.split("=")[1]));

console.log(
  JSON.stringify({
    program: process.execPath,
    version: process.versions.node,
    architecture: process.arch,
    parts: libraries.concat(builtins).map(path.normalize),
    reserved_kib: Number((status.match(/VmData:\s*(\d+)/) || [0, 0])[1]),
  }),
);
