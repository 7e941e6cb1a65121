import multiprocessing
import os
import platform
import sys
import time

from benchmarks import (
    caching,
    features,
    footprint,
    permissions,
    replay,
    replies,
    sandbox,
    shapes,
    sources,
    targets,
    tools,
    year,
)
from benchmarks.harness import UNTIMED, scratch_site

MODULES = (targets, footprint, tools, sandbox, shapes, permissions, caching, sources, replay, replies, features, year)
BENCHMARKS = {function.__name__: function for module in MODULES for function in module.BENCHMARKS}


def report(name):
    started = time.monotonic()
    with scratch_site() as site:
        lines = list(BENCHMARKS[name](site))
    sys.stdout.write("".join(f"{line}\n" for line in (f"\n{name} ({time.monotonic() - started:.0f} s)", *lines)))
    sys.stdout.flush()


def run_together(names):
    """Return the names of those that broke. Memory that one has freed would hide another's growth, so each forks."""
    processes = [multiprocessing.get_context("fork").Process(target=report, args=[name], name=name) for name in names]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.name for process in processes if process.exitcode]


if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    for name, function in BENCHMARKS.items():
        print(f"{name:24}{function.__doc__}")
    sys.exit(0 if unknown == {"--list"} else 2)

print(
    f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}",
    flush=True,
)
chosen = sys.argv[1:] or list(BENCHMARKS)
broken = run_together([name for name in chosen if BENCHMARKS[name] in UNTIMED])
for name in chosen:
    if BENCHMARKS[name] not in UNTIMED:
        broken += run_together([name])
if broken:
    sys.exit(f"These broke: {' '.join(broken)}")
