"""Large and odd inputs, through each interface."""

import json
import os
import shutil
import statistics
import time

from apx.extensions import resources
from apx.ledger import steps
from apx.ledger.steps import StepKind
from apx.notices import inbox
from apx.tasks import store
from benchmarks import peer
from benchmarks.harness import Browser, Line, Site, in_turns, memory_of, once_at, stamps, write_routines
from benchmarks.targets import add_runs
from tests.support.apx import EXAMPLES, wait_for
from tests.support.channels import TelegramServer
from tests.support.models import ModelServer, call

PAGES = (
    *("/", "/?page=20", "/?q=99", "/routines/acme/r1", "/new/acme", "/edit/acme/r1", "/runs/1", "/runs/1?whole=1"),
    *("/agenda", "/changes", "/inbox", "/tasks", "/tasks/1", "/extensions", "/extensions/daily-brief", "/usage"),
    "/metrics",
)


def scale(site):
    """Ten times the size: 100,000 routines over 200 projects and a million runs, beside a tenth of that."""
    figures = []
    for count in (20, 200):
        figures.append(_at_scale(Site(site.folder / str(count)), count))
    for what, (large, unit) in figures[1].items():
        yield Line(f"100,000 routines: {what}", large, unit, figures[0][what][0], "10,000", 10)


def _at_scale(site, count):
    projects = [site.project(f"p{number}") for number in range(count)]
    for project in projects:
        site.ok("apply", project.folder)
        write_routines(project, 500)
    # The system may have dropped the files that were written first, and both sizes must start with theirs cached.
    for file in site.folder.glob("*/.apc/routines/*"):
        file.read_bytes()
    elapsed, peak = site.command("apply")
    add_runs(site, 10)
    figures = {"`apply`": (elapsed, "ms"), "`apply`, peak memory": (peak, "MiB")}
    figures |= {f"`{command}`": (site.timed(command, times=3), "ms") for command in ("diff", "routines", "status")}
    start = time.perf_counter()
    serve = site.serve()
    figures["`serve` is ready"] = (time.perf_counter() - start) * 1000, "ms"
    time.sleep(3 + count / 20)
    figures["`serve`, idle memory"] = memory_of(serve), "MiB"
    start = time.perf_counter()
    projects[-1].routine("new", action="shell", command="true")
    wait_for(lambda: site.json("history", "-n", 1)[0]["id"] == "new")
    figures["saved file to applied"] = (time.perf_counter() - start) * 1000, "ms"
    site.stop()
    return figures


def different_crons(site):
    """Apply 10,000 routines with all-different cron lines."""
    write_routines(project := site.project(), 10_000, lambda n: f"{n % 60} {n // 60 % 24} {n // 1440 + 1} */2 *")

    def afresh():
        shutil.rmtree(site.home, ignore_errors=True)
        return site.command("apply", project.folder)[0]

    ours, theirs = in_turns(afresh, lambda: peer.measure("add_different", 10_000), 3)
    yield Line("Apply 10,000 different cron lines", ours, "ms", theirs, "APScheduler", 1 / 4)
    yield Line("`agenda` over them", site.timed("agenda", times=3))


def large_repository(site):
    """A project inside a repository of 50,000 files."""
    write_routines(project := site.project(), 100)
    for number in range(50_000):
        project.file(f"src/{number % 500}/{number}.txt", str(number))
    project.git("init")
    project.git("config", "gc.auto", "0")
    project.commit()
    site.ok("apply", project.folder)
    for words in (["diff"], ["diff", project.folder, "--base", "HEAD"], ["routines", "run", "r1"]):
        yield Line(
            f"50,000 files in git: `{' '.join(word for word in words if isinstance(word, str))}`", site.timed(*words)
        )


def million_runs(site):
    """Commands, pages and a webhook over 1,000 routines, a million runs and a 500-step transcript."""
    write_routines(project := site.project(), 1000)
    project.routine("hook", webhook="secret://hook", action="shell", command=peer.STAMP)
    site.ok("secrets", "set", "hook", stdin="a-long-enough-secret")
    site.ok("apply", project.folder)
    site.ok("extensions", "install", EXAMPLES / "extensions" / "daily-brief")
    add_runs(site, 1000)
    with site.workspace() as workspace, workspace.ledger.transaction():
        for number in range(100):
            store.add(workspace, workspace.project("acme"), f"Task {number}", due="friday", now=time.time())
            draft = inbox.NewNotice("**Low** stock:\n\n" + "- Rye flour\n" * 5, inbox.Kind.ORDINARY, markdown=True)
            inbox.record(workspace, draft, time.time())
        for _ in range(500):
            steps.add_step(workspace.ledger, 1, StepKind.RESULT, "read_file", "A line of a file.\n" * 50, time.time())
    for words in ("routines", "routines log r1", "runs", "runs show 1", "status", "usage", "routines run r1"):
        yield Line(f"A million runs: `{words}`", site.timed(*words.split()))
    with site.workspace() as workspace:
        workspace.ledger.execute("INSERT OR REPLACE INTO settings VALUES ('pruned', ?)", time.time())
    serve = site.serve()
    with Browser(serve) as browser:
        for page in PAGES:
            yield Line(f"A million runs: page {page}", browser.timed(page), target=100)
        yield from _webhook(project, browser)
        file, first = project.file("stamps", ""), int(time.time()) + 3
        write_routines(project, 7, lambda number: once_at(first + number), peer.STAMP)
        while time.time() < first + 7:
            browser.get("/")
        late = [(stamp - first - number) * 1000 for number, stamp in enumerate(stamps(file, 7))]
        yield Line("Lateness while pages are loaded without pause", statistics.median(late))
    yield Line("Memory with the panel in use", memory_of(serve), "MiB")


def _webhook(project, browser):
    def deliver():
        file, start = project.file("stamps", ""), time.time()
        browser.post("/hooks/acme/hook", headers={"Authorization": "Bearer a-long-enough-secret"}).raise_for_status()
        return (stamps(file, 1)[0] - start) * 1000

    yield Line("Webhook to command", statistics.median(deliver() for _ in range(5)))


def many_agents(site):
    """100 agent runs due together, against a model that takes 2 s, and a command due among them."""
    project, spans = site.project(), []

    def slowly(request):
        start = time.time()
        time.sleep(2)
        spans.append((start, time.time()))
        return "SKIP"

    with ModelServer(slowly) as model:
        site.configure(models={"default": model.config()})
        site.ok("apply", project.folder)
        site.serve()
        due, file = int(time.time()) + 4, project.file("stamps", "")
        for number in range(100):
            project.routine(f"agent{number}", schedule=once_at(due), prompt="Say hi")
        write_routines(project, 5, lambda number: once_at(due + 1 + 2 * number), peer.STAMP)
        wait_for(lambda: len(spans) == 100, 120)
    late = [(stamp - due - 1 - 2 * number) * 1000 for number, stamp in enumerate(stamps(file, 5))]
    yield Line("100 agent runs of 2 s: all done", (spans[-1][1] - due) * 1000, "ms", 7 * 2000, "7 waves of 16")
    yield Line("100 agent runs: most at once", max(sum(a <= start < b for a, b in spans) for start, _ in spans), "runs")
    yield Line("100 agent runs: a command's lateness among them", statistics.median(late))


def long_run(site):
    """Runs of 20 and 500 tool calls, against a model that answers at once."""
    project, arrivals = site.project(), []
    project.file("stock.csv", "Rye flour,2\n" * 50)
    project.routine("long", prompt="Read on.", max_steps=1000)

    def read_again(request):
        arrivals.append(time.time())
        return call("read_file", path="stock.csv")

    with ModelServer() as model:
        site.configure(models={"default": model.config()})
        site.ok("apply", project.folder)
        for count in (20, 500):
            arrivals.clear()
            model.script(*[read_again] * count, "SKIP")
            site.command("routines", "run", "long")
            yield Line(f"A run of {count} steps: each step", (arrivals[-1] - arrivals[0]) * 1000 / (count - 1))


def sending(site):
    """From a slot to an agent's answer at Telegram, among 1,000 routines."""
    write_routines(project := site.project(), 1000)
    project.commit()
    with ModelServer("Order **rye flour**.") as model, TelegramServer() as telegram:
        site.configure(models={"default": model.config()}, channels={"phone": telegram.config()}, budget="off")
        site.ok("apply", project.folder)
        site.serve()
        delays = []
        for number in range(4):
            project.routine("hi", schedule=once_at(slot := int(time.time()) + 2), prompt="Say hi")
            while len(telegram.messages) == number:
                time.sleep(0.002)
            delays.append((time.time() - slot) * 1000)
    yield Line("Slot to an agent's answer at Telegram, warm", statistics.median(delays[1:]))


def notices(site):
    """A watch over 10,000 tasks and an inbox of 100,000 notices, less the time that each takes when empty."""
    empty = Site(site.folder / "empty")
    for each in (site, empty):
        each.ok("routines", "add", "watch", "--action", "watch", "--project", "home")
    with site.workspace() as workspace, workspace.ledger.transaction():
        for number in range(10_000):
            store.add(workspace, workspace.project("home"), f"Task {number}", due="2020-01-01", now=time.time())
        for number in range(100_000):
            inbox.record(workspace, inbox.NewNotice(f"Notice {number}", inbox.Kind.ORDINARY), time.time())
    for what, words in (
        ("A watch over 10,000 overdue tasks", "routines run watch"),
        ("`inbox` over 100,000 notices", "inbox"),
    ):
        full, base = in_turns(lambda: site.command(*words.split())[0], lambda: empty.command(*words.split())[0])  # noqa: B023
        yield Line(f"{what}: its own time", max(full - base, 0), target=200)


def large_extension(site):
    """Install an extension of 10,000 files, and check it before a run."""
    source = site.project("source")
    source.file("apx-extension.json", json.dumps({"id": "big", "name": "Big", "version": "1"}))
    for number in range(10_000):
        source.file(f"lib/{number % 100}/{number}.js", os.urandom(2000).hex())
    yield Line("Install an extension of 10,000 files (40 MB)", site.command("extensions", "install", source.folder)[0])
    site.ok("extensions", "on", "big")
    time.sleep(3)
    with site.workspace() as workspace:

        def check():
            start = time.perf_counter()
            assert resources.for_run(workspace, workspace.project("home"))
            return (time.perf_counter() - start) * 1000

        yield Line("Check it before a run", statistics.median(check() for _ in range(7)), target=100)


BENCHMARKS = (
    scale,
    different_crons,
    large_repository,
    million_runs,
    many_agents,
    long_run,
    sending,
    notices,
    large_extension,
)
