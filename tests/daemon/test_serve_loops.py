import asyncio
import time

from apx.daemon import serve
from apx.runs.runner import Runner
from apx.scheduler.scheduler import Scheduler
from apx.system.liveness import register_process


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def dispatching(workspace, story):
    async def main():
        with register_process(workspace.home) as me:
            runner = Runner(workspace, me.name)
            loop = serve.Loop(Scheduler(runner).step)
            await story(runner)
            await loop.stop()
            await runner.close("interrupted")

    asyncio.run(main())


def test_a_slot_that_the_machine_slept_through_runs_after_one_nap(apx, project, workspace, clock, monkeypatch):
    """The wall clock jumps while monotonic timers stand still, as they do in sleep."""
    monkeypatch.setattr(serve, "MAX_SLEEP", 0.05)
    project.routine("job", schedule="0 * * * *", action="shell", command="true")
    apx.ok("apply")

    async def story(runner):
        await asyncio.sleep(0.01)
        clock.advance(hours=3)
        await until(lambda: "ran" in apx.outcomes("job"))

    dispatching(workspace, story)
    assert apx.outcomes("job") == ["missed", "missed", "ran"]


def test_a_slot_waits_for_the_previous_run_whatever_catch_up_says(apx, project, workspace, clock, monkeypatch):
    monkeypatch.setattr(serve, "MAX_SLEEP", 0.01)
    project.routine(
        "job", schedule="*/3 * * * *", catch_up="off", action="shell", command="until [ -e go ]; do sleep 0.02; done"
    )
    apx.ok("apply")
    clock.advance(minutes=3)

    async def story(runner):
        await until(lambda: runner.active)
        for _ in range(16):
            clock.advance(seconds=30)
            await asyncio.sleep(0.03)
        project.file("go", "")
        await until(lambda: apx.outcomes("job").count("ran") == 2)

    dispatching(workspace, story)
    assert [(run["slot"][11:16], run["outcome"]) for run in apx.log("job")] == [
        ("08:09", "ran"),
        ("08:06", "missed"),
        ("08:03", "ran"),
    ]


def test_a_step_that_fails_does_not_end_its_loop():
    calls = []

    async def step():
        calls.append(time.time())
        if len(calls) == 1:
            raise OSError("transient error")

    async def main():
        loop = serve.Loop(step)
        await until(lambda: not loop.is_healthy)
        loop.wake()
        await until(lambda: loop.is_healthy)
        await loop.stop()

    asyncio.run(main())
    assert len(calls) == 2
