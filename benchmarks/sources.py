"""What watching feeds, pages and files costs, against a site on loopback."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import time_machine

from apx.scheduler.scheduler import MAX_FETCHING
from apx.system.http import blocking_client
from benchmarks.harness import Line, once_at, stamps, untimed
from tests.support.apx import wait_for
from tests.support.models import ModelServer
from tests.support.web import WebSite, rss

# A typical round trip to a server on the internet, with its handshakes.
LATENCY = 0.15


def _items(numbers):
    summary = "Fixes and improvements. " * 12
    return [
        f"<title>Release {n}</title><link>/releases/{n}</link><description>{summary}</description>" for n in numbers
    ]


@untimed
def source_requests(site):
    """The request that one changed line of a 56 kB page makes, and one new item of 200."""
    project = site.project()
    page = "".join(f"<p>Product {number} costs {number} euros a kilo.</p>" for number in range(1600))
    with WebSite() as web, ModelServer("SKIP", "SKIP", "SKIP") as model:
        site.configure(models={"default": model.config()})
        project.routine("page", page=web.put("/page", page), prompt="Tell me if a price rose.")
        project.routine("feed", feed=web.put("/feed", rss(*_items(range(1, 200)))), prompt="Any that break something?")
        site.ok("apply", project.folder)
        for name, edited, what in (
            ("page", page.replace("costs 800 ", "costs 801 "), "one line of a 56 kB page has changed"),
            ("feed", rss(*_items(range(200))), "a feed of 200 items has one new one"),
        ):
            site.command("routines", "run", name)
            web.put(f"/{name}", edited)
            site.command("routines", "run", name)
            yield Line(f"Request when {what}", len(json.dumps(model.requests[-1].body)) / 1000, "kB", target=4)


def unchanged_feeds(site):
    """500 feeds that have not changed, beside only fetching them, and how late a slot among them starts."""
    project = site.project()
    with WebSite() as web, site.workspace() as workspace:
        urls = [web.put(f"/{number}", rss(*_items(range(20)))) for number in range(500)]

        def run_all(lead):
            moment = int(time.time()) + lead
            for number, url in enumerate(urls):
                project.routine(f"f{number}", schedule=once_at(moment), feed=url, action="message", text="New")
            project.routine("slot", schedule=once_at(moment + 1), action="shell", command="date +%s.%N > slot")
            site.ok("apply", project.folder)
            time.sleep(max(moment + 1 - time.time(), 0))
            sql = "SELECT max(finished) FROM runs WHERE slot = ? AND outcome = 'skipped' HAVING count(*) = 500"
            finished = wait_for(lambda: time.sleep(0.3) or workspace.ledger.value(sql, moment), 120)
            return finished - moment, stamps(project.folder / "slot", 1)[0] - moment - 1

        site.serve()
        run_all(8)
        for latency, where in ((LATENCY, "150 ms away"), (0, "on loopback")):
            web.latency = latency
            seconds, late = run_all(8)
            floor = _fetch_all(urls, {"if-none-match": web.requests[-1][1]["if-none-match"]})
            yield Line(f"500 unchanged feeds, {where}", seconds * 1000, "ms", floor * 1000, "fetching them", target=2)
            yield Line("A slot in the middle of them: late by", late * 1000)


def _fetch_all(urls, headers):
    with blocking_client(30) as client, ThreadPoolExecutor(MAX_FETCHING) as pool:
        start = time.perf_counter()
        list(pool.map(lambda url: client.get(url, headers=headers), urls))
        return time.perf_counter() - start


def file_arrival(site):
    """From a file's last byte to its routine's command, among 1,000 files that have been handled."""
    project = site.project()
    for number in range(1000):
        project.file(f"inbox/old-{number}.pdf", "x")
    project.routine("inbox", files="inbox/*.pdf", action="shell", command="date +%s.%N >> started")
    project.file("started", "")
    site.ok("apply", project.folder)
    site.serve()
    stamps(project.folder / "started", 1)
    waits = []
    for number in range(5):
        time.sleep(number * 0.4)
        project.file(f"inbox/{number}.pdf", "x")
        written = time.time()
        waits.append(stamps(project.folder / "started", number + 2)[-1] - written)
    yield Line("A file's last byte to its routine's start: median", statistics.median(waits) * 1000)
    yield Line("A file's last byte to its routine's start: worst", max(waits) * 1000, target=2000)


@untimed
def unchanged_output(site):
    """The ledger after a week of a five-minute routine whose 64 kB output does not change."""
    yield _week(site, "the gate closed", "skipped", call="changed", action="shell", command="true")


@untimed
def unchanged_output_shell(site):
    """The same, with a command that runs each time and prints it all again."""
    yield _week(site, "a command each time", "ran", call="always", action="shell", command="cat list.txt")


def _week(site, what, outcome, **keys):
    project = site.project()
    project.file("list.txt", "".join(f"Product {number} costs {number} euros.\n" for number in range(2100)))
    project.routine("watch", schedule="every 5m", pre="cat list.txt", **keys)
    with time_machine.travel(time.time()) as traveller:
        site.ok("apply", project.folder)
        for _ in range(7 * 24 * 12):
            traveller.shift(300)
            site.ok("serve", "--once")
    with site.workspace() as workspace:
        assert workspace.ledger.value("SELECT count(*) FROM runs WHERE outcome = ?", outcome) > 2000
        size = workspace.ledger.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return Line(f"Ledger after a week of an unchanged 64 kB output, {what}", size / 2**20, "MiB", target=2)


BENCHMARKS = [source_requests, unchanged_feeds, file_arrival, unchanged_output, unchanged_output_shell]
