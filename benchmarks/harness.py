"""A scratch `APX_HOME` to measure in, and the lines that report it."""

import contextlib
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import psutil

from apx.system.home import Home
from apx.workspace import Workspace
from tests.support.apx import Apx, ProjectFolder, wait_for

APX = Path(sys.executable).with_name("apx")
UNTIMED = set()


@dataclass
class Line:
    what: str
    ours: float
    unit: str = "ms"
    beside: float | None = None
    beside_name: str = ""
    target: float | None = None
    """The most that the ratio may be or, with nothing beside it, the figure itself."""

    def __str__(self):
        text, judged = f"{self.what:62}{_figure(self.ours):>8} {self.unit:4}", self.ours
        if self.beside:
            judged = self.ours / self.beside
            text += f" {judged:5.2f}× {self.beside_name} ({_figure(self.beside)})"
        if self.target:
            verdict = "met" if judged <= self.target else "MISSED"
            text += f"  target {self.target:.3g}{'×' if self.beside else ''}: {verdict}"
        return text.rstrip()


class Site(Apx):
    def __init__(self, folder):
        super().__init__(folder / "home")
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.env = {**os.environ, "APX_HOME": str(self.home)}

    def project(self, name="acme"):
        return ProjectFolder(self.folder / name)

    def workspace(self):
        return contextlib.closing(Workspace(Home(self.home)))

    def command(self, *arguments):
        """Milliseconds, and peak MiB."""
        return measured([APX, *map(str, arguments)], cwd=self.folder, env=self.env)

    def timed(self, *arguments, times=5):
        return statistics.median(self.command(*arguments)[0] for _ in range(times))

    def stop(self):
        for process in self.processes:
            process.terminate()
            process.wait()


class Browser(httpx2.Client):
    """A visitor who has signed in to the panel."""

    def __init__(self, serve):
        origin, token = serve.url.split("/?token=")
        headers = {"Origin": origin, "Authorization": f"Bearer {token}"}
        super().__init__(base_url=origin, headers=headers, trust_env=False, timeout=60)
        # What is timed next must not wait for the panel's process to start.
        httpx2.get(origin, headers=headers, trust_env=False, timeout=60).raise_for_status()

    def act(self, path, **form):
        return self.post(path, data=form).raise_for_status()

    def timed(self, page):
        return statistics.median(timed(lambda: self.get(page).raise_for_status()) for _ in range(7))


def untimed(benchmark):
    """Mark a benchmark whose figures do not depend on the machine's load. Those run together, before the others."""
    UNTIMED.add(benchmark)
    return benchmark


def at_two_sizes(usual, unit):
    """Make a benchmark of `measure(site, count)`, which yields names and milliseconds. Time may grow as size does."""

    def decorate(measure):
        def figures(count):
            with scratch_site() as site:
                return dict(measure(site, count))

        @functools.wraps(measure)
        def benchmark(site):
            small, large = figures(usual), figures(usual * 10)
            for what in large:
                yield Line(f"{usual * 10:,} {unit}: {what}", large[what], "ms", small[what], f"{usual:,}", 10)

        return benchmark

    return decorate


@contextlib.contextmanager
def scratch_site():
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder).resolve())
        try:
            yield site
        finally:
            site.stop()


def measured(command, **options):
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, **options)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed, process.returncode = (time.perf_counter() - start) * 1000, status
        errors.seek(0)
        assert status == 0, errors.read().decode()
    return elapsed, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)


def timed(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def in_turns(ours, floor, times=9):
    """The medians of two timings taken by turns, so that a noisy moment falls on both."""
    pairs = [(ours(), floor()) for _ in range(times)]
    return [statistics.median(column) for column in zip(*pairs, strict=True)]


def python(code, *arguments):
    return measured([sys.executable, "-c", code, *map(str, arguments)])[0]


def write_routines(project, count, schedule=None, command="true"):
    """Daily ones that are not due for hours, unless `schedule` gives each a schedule from its number."""
    hour = (datetime.now().astimezone().hour + 12) % 24
    for number in range(count):
        text = schedule(number) if schedule else f"{number % 60} {hour} * * *"
        body = f'name: Routine {number}\nschedule: "{text}"\naction: shell\ncommand: {command}\n'
        (project.routines / f"r{number}.yaml").write_text(body)


def once_at(moment):
    return f"once at {datetime.fromtimestamp(moment, UTC).isoformat()}"


def stamps(file, count):
    """The moments in a file, once there are this many. It looks seldom, to stay out of the way."""
    return wait_for(
        lambda: time.sleep(0.3) or (len(found := file.read_text().split()) >= count and list(map(float, found))), 600
    )


def memory_of(process):
    """Resident MiB, children included."""
    parent = psutil.Process(process.pid)
    return sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))) / 2**20


def _figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
