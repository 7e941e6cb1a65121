import multiprocessing
import os
import platform
import sys

from benchmarks import (
    caching,
    imports,
    permissions,
    replay,
    replies,
    sandbox,
    shapes,
    sources,
    targets,
    tools,
    trust,
    year,
)
from benchmarks.harness import scratch_site

MODULES = (targets, tools, sandbox, shapes, permissions, trust, caching, sources, replay, replies, imports, year)
BENCHMARKS = {function.__name__: function for module in MODULES for function in module.BENCHMARKS}


def report(name):
    with scratch_site() as site:
        for line in BENCHMARKS[name](site):
            print(line, flush=True)


if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    for name, function in BENCHMARKS.items():
        print(f"{name:18}{function.__doc__}")
    sys.exit(0 if unknown == {"--list"} else 2)

print(
    f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}",
    flush=True,
)
for name in sys.argv[1:] or BENCHMARKS:
    # Memory that one has freed would hide another's growth, so each gets a process.
    process = multiprocessing.get_context("fork").Process(target=report, args=[name])
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(1)
