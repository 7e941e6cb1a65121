"""Turning the file policies into a sandbox's lists of paths."""

import os

from apx.agents.permissions import read_policy, readable_paths, write_policy
from benchmarks.harness import Line, in_turns, timed


def permissions(site):
    """List what a server may read and write, in a repository of 50,000 files."""
    project = site.project()
    project.file(".gitignore", "*.log")
    for number in range(50_000):
        project.file(f"part{number // 1000}/module{number // 10 % 100}/file{number % 10}.txt", "")
    project.commit()
    site.ok("apply", project.folder)
    project.file("part3/module4/debug.log", "")
    project.file("part5/db.env", "")

    with site.workspace() as workspace:

        def lists():
            readable_paths(read_policy(workspace, project.folder), dependencies=True)
            write_policy(workspace, project.folder, ["part7/"]).writable_paths()

        ours, floor = in_turns(lambda: timed(lists), lambda: timed(lambda: list(os.walk(project.folder))))
    yield Line("A sandbox's paths, 50,000 files", ours, "ms", floor, "`os.walk`", 3)


BENCHMARKS = [permissions]
