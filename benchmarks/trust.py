"""Telling whether a checkout is foreign."""

import time

from apx.trust.checkout import why_foreign
from benchmarks.harness import Line


def trust(site):
    """Judge a rebased branch of 30 commits, and then ask again for a burst of 1,000 runs."""
    project = site.project()
    project.git("init", "--initial-branch=main")
    project.commit()
    site.ok("apply", project.folder)
    project.git("switch", "-c", "own")
    for number in range(30):
        project.file(f"file{number}.txt", "")
        project.commit(f"Add file {number}")
    project.git("switch", "main")
    project.commit()
    project.git("rebase", "main", "own")

    with site.workspace() as workspace:
        applied = workspace.project(project.folder.name)
        for what, count in (("Judging a rebased branch, git's import included", 1), ("Asking again 1,000 times", 1000)):
            started = time.perf_counter()
            for _ in range(count):
                assert not why_foreign(workspace, applied)
            yield Line(what, (time.perf_counter() - started) * 1000)


BENCHMARKS = [trust]
