"""What the sandbox adds to the start of a local MCP server."""

import asyncio
import subprocess
import time

from apx.agents.mcp.sandboxes import RunSandboxes
from apx.sandbox.self_test import verified_backend
from apx.spec.launch import LocalLaunch, ServerAccess
from apx.spec.routine import Tools
from benchmarks.harness import Line, in_turns


def sandbox(site):
    """Start a server in a repository of 50,000 files."""
    project = site.project()
    project.file(".gitignore", "*.log\n")
    for number in range(50_000):
        project.file(f"src/{number // 1000}/{number // 20}/{number}.txt", "")
    for number in range(50):
        project.file(f"src/{number}/.env", "")
        project.file(f"src/{number}/debug.log", "")
    project.commit()
    site.ok("apply", project.folder)
    access = ServerAccess()
    launch = LocalLaunch("true", (".",), str(project.folder), {}, access)

    async def start_sandboxed(workspace):
        start = time.perf_counter()
        sandboxes = RunSandboxes(workspace, workspace.project("acme"), Tools(write=("reports/",)))
        server = await sandboxes.prepare("files", launch, access)
        backend, policy, env = server.sandbox.backend, server.sandbox.policy, server.confinement.environment()
        with backend.wrap([launch.command], policy, env=env, folder=launch.folder) as command:
            subprocess.run(command.argv, check=True, **command.spawn_options)
        elapsed = (time.perf_counter() - start) * 1000
        await sandboxes.clean_up()
        return elapsed

    def start_bare():
        start = time.perf_counter()
        subprocess.run([launch.command], check=True)
        return (time.perf_counter() - start) * 1000

    def start_with_self_test(workspace):
        verified_backend.cache_clear()
        return asyncio.run(start_sandboxed(workspace))

    with site.workspace() as workspace:
        first, bare = in_turns(lambda: start_with_self_test(workspace), start_bare)
        later, _ = in_turns(lambda: asyncio.run(start_sandboxed(workspace)), start_bare)
    yield Line("The sandbox, added to a server's start among 50,000 files", later - bare, target=200)
    yield Line("The same, with the self-test that a process runs once", first - bare, target=200)


BENCHMARKS = [sandbox]
