"""Replaying an edit, with a scripted model that is as slow as a real one."""

import time

from benchmarks.harness import Line
from tests.support.models import ModelServer

RUNS = 14
MODEL_SECONDS = 2


def replay(site):
    """`apx diff --replay 14` with a model that takes 2 s, when no answer changes and when all do."""

    def slowly(answer):
        def reply(request):
            time.sleep(MODEL_SECONDS)
            return answer

        return reply

    project = site.project()
    with ModelServer("News.") as model:
        site.configure(models={"default": model.config()})
        project.routine("orders", prompt="Old.", pre="date +%N")
        site.ok("apply", project.folder)
        for _ in range(RUNS):
            site.ok("routines", "run", "orders")
        model.script(slowly("News."))
        model.script(slowly("SKIP"), when="Quiet.")
        for prompt, what in (("Same.", "no answer changes"), ("Quiet.", "all change, and are asked again")):
            project.routine("orders", prompt=prompt, pre="date +%N")
            started = time.perf_counter()
            site.command("diff", project.folder, "--replay", RUNS)
            yield Line(f"Replay of {RUNS} runs: {what}", time.perf_counter() - started, "s", target=6)
            assert len(model.asked(prompt)) >= RUNS


BENCHMARKS = [replay]
