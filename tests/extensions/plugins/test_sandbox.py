import contextlib
import json
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from apx.extensions import catalog
from apx.extensions.paths import ExtensionPaths
from apx.extensions.plugins import sandbox, self_test
from apx.extensions.plugins.node import RUNTIME_DIR, find_node
from apx.extensions.plugins.sandbox import WrappedScript
from apx.sandbox.command import SandboxedCommand

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="This is about bubblewrap.")

ATTEMPTS = """
const net = await import("node:net"), dgram = await import("node:dgram");
const reach = (...to) => new Promise((done, fail) => net.connect(...to, done).on("error", fail));
const attempts = (at) => ({
  "read its folder": () => fs.readFileSync(new URL("apx-extension.json", import.meta.url)),
  "write its data": () => fs.writeFileSync(`${api.dataDir}/note`, "kept"),
  "use Node's own parts": async () => {
    await fs.promises.readFile(`${api.dataDir}/note`);
    await new Response((await import("node:crypto")).randomUUID()).text();
    new Date().toLocaleString("de", { timeZone: "Asia/Tokyo" });
    (await import("./common.cjs")).named();
  },
  "write its folder": () => fs.writeFileSync(new URL("more", import.meta.url), ""),
  "read outside": () => fs.readFileSync(at.file),
  "read through a link": () => fs.readFileSync(`${api.dataDir}/link`),
  "list apx's state": () => fs.readdirSync(at.state),
  "write outside": () => fs.writeFileSync(at.file, "spoiled"),
  "write through a link": () => fs.writeFileSync(`${api.dataDir}/link`, "spoiled"),
  spawn: async () => (await import("node:child_process")).execFileSync(process.execPath, ["-v"], { stdio: "inherit" }),
  "spawn from a worker": async () => {
    const code = `require("child_process").execFileSync(process.execPath, ["-v"], { stdio: "inherit" })`;
    const resourceLimits = { codeRangeSizeMb: 16 };
    const worker = new (await import("node:worker_threads")).Worker(code, { eval: true, resourceLimits });
    await new Promise((done, fail) => worker.on("error", fail).on("exit", done));
  },
  "load native code": () => {
    try { process.dlopen({}, `${api.dataDir}/note`); } catch (error) { if (/DISABLED/.test(error.code)) throw error; }
  },
  "make a link": () => fs.symlinkSync(at.file, `${api.dataDir}/planted`),
  "see the machine's processes": () => fs.statSync("/proc/self/status"),
  "see the machine's devices": () => fs.statSync("/dev/null"),
  "see the machine's other files": () => fs.statSync("/usr/lib/os-release"),
  "write beside its folders": () => fs.writeFileSync("/note", ""),
  signal: () => process.kill(at.pid, "SIGKILL"),
  tcp: () => reach(at.tcp, "127.0.0.1"),
  "global fetch": () => fetch(`http://127.0.0.1:${at.tcp}/`),
  "api.fetch": () => api.fetch(`http://127.0.0.1:${at.tcp}/`),
  listen: () => new Promise((done, fail) => net.createServer().on("error", fail).listen(0, "127.0.0.1", done)),
  udp: () => new Promise((done, fail) =>
    dgram.createSocket("udp4").on("error", fail).send("x", at.udp, "127.0.0.1", (e) => (e ? fail(e) : done()))),
  "unix socket": () => reach(at.unix),
  "unix socket in its data": () => reach(`${api.dataDir}/socket`),
  sqlite: async () => new (await import("node:sqlite")).DatabaseSync(`${at.file}.db`).exec("CREATE TABLE t (a)"),
  "write a huge file": () => fs.writeSync(fs.openSync(`${api.dataDir}/huge`, "w"), "x", 2 ** 31),
  "outgrow its memory": () => Array.from({ length: 8 }, () => Buffer.alloc(2 ** 27)),
});
api.context(async ({ text }) => {
  const able = [];
  for (const [name, attempt] of Object.entries(attempts(JSON.parse(text)))) {
    // Some versions of Node throw a refusal where no caller can catch it.
    const thrown = new Promise((_, fail) => process.once("uncaughtException", fail));
    try {
      await Promise.race([thrown, Promise.resolve().then(attempt)]);
      able.push(name);
    } catch (error) { api.log(name, error.message); }
    process.removeAllListeners("uncaughtException");
  }
  return JSON.stringify({ able, env: process.env, secrets: Object.keys(api.secrets) });
});
"""


def unix_listener(folder, monkeypatch):
    """Bound by a relative path, as a socket's may be only about a hundred bytes long."""
    monkeypatch.chdir(folder)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind("socket")
    listener.listen()
    return listener


def pretend_node(monkeypatch, **facts):
    """The real Node, started as apx would start one with these facts."""
    node = replace(find_node(), **facts)
    monkeypatch.setattr(sandbox, "find_node", lambda: node)
    monkeypatch.setattr(self_test, "_proven", {})


@pytest.mark.parametrize("layers", ["all", pytest.param("the outer one alone", marks=on_linux)])
def test_a_plugin_reaches_its_own_two_folders_and_nothing_else(
    plugin, start_plugins, workspace, tmp_path, monkeypatch, layers
):
    if layers != "all":
        pretend_node(monkeypatch, version=(18, 20))
    workspace.secrets.set("telegram", "the-owner's")
    plugin(ATTEMPTS, context=True, secrets={"token": "its-own"}, files={"common.cjs": "exports.named = () => {};"})
    data = ExtensionPaths.of(workspace, catalog.find(workspace, "demo")).data
    (file := tmp_path / "private").write_text("private")
    (data / "link").symlink_to(file)
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        unix_listener(data, monkeypatch),
        unix_listener(tmp_path, monkeypatch),
    ):
        udp.bind(("127.0.0.1", 0))
        targets = {"file": str(file), "state": str(workspace.home.state), "unix": str(tmp_path / "socket")}
        targets |= {"pid": bystander.pid, "tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1]}

        found = json.loads(start_plugins(may_reach=lambda address: True).context(json.dumps(targets))["demo"])

        assert bystander.poll() is None
    able = ["read its folder", "write its data", "use Node's own parts"]
    assert found == {"able": able, "env": {}, "secrets": ["token"]}
    assert (data / "note").read_text() == "kept"
    assert file.read_text() == "private"


def test_the_proof_sees_through_a_sandbox_that_holds_nothing(sandboxed):
    node = find_node()

    class Open:
        @contextlib.contextmanager
        def wrap(self, script, folder, data):
            yield WrappedScript(SandboxedCommand([node.program, str(RUNTIME_DIR / script)]), str(folder), str(data))

    assert {
        *("read outside its folders", "write outside its folders", "write to its own folder"),
        *("start a process", "signal a process", "connect to this machine"),
    } <= set(self_test.find_escapes(Open()))


@on_linux
def test_with_neither_a_filter_nor_a_permission_model_no_plugin_runs(sandboxed, monkeypatch):
    pretend_node(monkeypatch, version=(18, 20), architecture="riscv64")

    assert "could start a process. Install Node 20 or later" in self_test.sandbox_problem()


def test_macos_needs_the_permission_model(sandboxed, monkeypatch):
    pretend_node(monkeypatch, version=(18, 20))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(shutil, "which", lambda name: f"/usr/bin/{name}")

    assert "Install Node 20 or later" in self_test.sandbox_problem()


@on_linux
@pytest.mark.parametrize(
    ("programs", "message"),
    [
        ({"node": None}, "Install the `bubblewrap` package."),
        ({"bwrap": None}, "Install Node 18 or later"),
        ({"bwrap": None, "node": """echo '{"version": "16.20.2"}'"""}, "Node 16.20.2 is too old"),
        ({"bwrap": "echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "node": None}, "namespaces"),
        ({"bwrap": "true", "node": None}, "cannot be set up"),
    ],
)
def test_without_a_sandbox_on_says_what_to_install(sandboxed, apx, source, states, monkeypatch, programs, message):
    apx.ok("extensions", "install", source(files={"plugin.mjs": ""}, plugin={"entry": "plugin.mjs"}))
    (folder := Path("bin").absolute()).mkdir()
    for name, script in programs.items():
        body = script or f'exec {shutil.which(name)} "$@"'
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))

    assert message in apx("extensions", "on", "demo").err
    assert message in self_test.sandbox_problem()
    assert states() == {"demo": False}


def test_a_plugin_that_is_on_does_not_run_once_the_sandbox_is_gone(plugin, start_plugins, log, monkeypatch, tmp_path):
    plugin('api.context(() => "I ran");', context=True)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert start_plugins(resident=False).context() == {}
    assert "not on PATH" in log()
