"""The figures that apx holds itself to, each beside a peer or a floor measured in the same run."""

import shutil
import statistics
import time

from apx.ledger import routines
from benchmarks import peer
from benchmarks.harness import Line, in_turns, once_at, python, stamps, write_routines

HASHING = """
import hashlib, os, sys, pydantic.main, typer, yaml
for entry in os.scandir(sys.argv[1]):
    with open(entry.path, "rb") as file:
        hashlib.sha256(file.read()).digest()
"""


def listing(site):
    """The everyday commands, among 1,000 routines with 14 bars each."""
    write_routines(project := site.project(), 1000)
    site.ok("apply", project.folder)
    add_runs(site, 14)
    site.configure(models={"default": {"name": "gpt-5"}})
    commands = ("routines", "routines --json", "status", "agenda", "routines show r1", "routines show r1 --json")
    for words in (*commands, "tasks add Call --due friday"):
        yield _beside_typer(site, words, "1,000 routines")
    write_routines(project, 1000, _varied_schedule)
    project.routine("brief", schedule="daily at 08:30", prompt="What is new?")
    site.ok("apply", project.folder)
    yield _beside_typer(site, "routines show brief", "an agent")
    yield _beside_typer(site, "agenda", "1,000 varied schedules")


def _beside_typer(site, words, among):
    ours, floor = in_turns(lambda: site.command(*words.split())[0], lambda: python("import typer"), 11)
    return Line(f"`apx {words}`, {among}", ours, "ms", floor, "`import typer`", 2)


def _varied_schedule(number):
    hour, minute = number % 24, number % 59
    kinds = (
        f"daily at {hour:02}:{minute:02}",
        f"weekdays at {hour:02}:{minute:02}",
        f"{minute} {hour} * * 1-5",
        f"{minute} {hour} {number % 28 + 1} * *",
        f"every {12 + number % 90}h",
    )
    return kinds[number % len(kinds)]


def apply(site):
    """Apply 10,000 new routines, and diff them unchanged."""
    write_routines(project := site.project(), 10_000)
    project.commit()

    def afresh():
        shutil.rmtree(site.home, ignore_errors=True)
        return site.command("apply", project.folder)[0]

    ours, theirs = in_turns(afresh, lambda: peer.measure("add", 10_000), 3)
    yield Line("Apply 10,000 new routines", ours, "ms", theirs, "APScheduler", 1 / 3)
    ours, floor = in_turns(lambda: site.command("diff", project.folder)[0], lambda: python(HASHING, project.routines))
    yield Line("`diff`, 10,000 unchanged", ours, "ms", floor, "imports and hashing", 2)


def saving(site):
    """From saving a file to its being applied, among 1,000 in git."""
    write_routines(project := site.project(), 1000)
    project.commit()
    site.ok("apply", project.folder)
    site.serve()
    with site.workspace() as workspace:

        def save(days):
            time.sleep(1)
            start = time.perf_counter()
            project.routine("r1", schedule=f"every {days}d", action="shell", command="true")
            while routines.with_id(workspace.ledger, "r1")[0].schedule != f"every {days}d":
                time.sleep(0.004)
            return (time.perf_counter() - start) * 1000

        yield Line("Saved file to applied, among 1,000", statistics.median(map(save, range(1, 6))), target=300)


def lateness(site):
    """One command's lateness, and the last start of 1,000 due at once."""
    project = site.project()
    project.commit()
    site.ok("apply", project.folder)
    site.serve()

    def starts(count, gap, lead, command=peer.STAMP):
        file, first = project.file("stamps", ""), int(time.time() + lead)
        write_routines(project, count, lambda number: once_at(first + number * gap), command)
        time.sleep(first + count * gap - time.time())
        return [(stamp - first - number * gap) * 1000 for number, stamp in enumerate(stamps(file, count))]

    ours = statistics.median(starts(7, gap=1, lead=3))
    yield Line("One command's lateness", ours, "ms", peer.measure("lateness", 5), "APScheduler", 3)
    for kind, command in (("commands", peer.STAMP), ("pipelines", "date +%s.%N | cat >> stamps")):
        ours, floor = in_turns(lambda: max(starts(1000, 0, 4, command)), lambda: peer.spawning(command, 1000), 3)  # noqa: B023
        yield Line(f"1,000 {kind} due at once: last start", ours, "ms", floor, "spawning bash", 1.25)
        if command == peer.STAMP:
            theirs = statistics.median(peer.measure("last_start", 1000) for _ in range(3))
            yield Line("The same", ours, "ms", theirs, "APScheduler", 1)


def add_runs(site, each):
    """Finished runs, an hour apart, for every routine."""
    with site.workspace() as workspace, workspace.ledger.transaction():
        sql = """WITH RECURSIVE ago(hours) AS (SELECT ?1 UNION ALL SELECT hours - 1 FROM ago WHERE hours > 1)
            INSERT INTO runs (routine_key, slot, origin, started, finished, outcome, tokens, output)
            SELECT key, ?2 - hours * 3600, 'schedule', ?2 - hours * 3600, ?2 - hours * 3600 + 1,
                iif(hours % 3, 'ran', 'skipped'), 500, 'Nothing new.' FROM ago CROSS JOIN routines"""
        workspace.ledger.execute(sql, each, int(time.time()))
        workspace.ledger.execute(
            """INSERT OR REPLACE INTO usage (day, routine_key, runs, skips, tokens, cost)
            SELECT date(started, 'unixepoch'), routine_key, count(*), 0, sum(tokens), NULL
            FROM runs GROUP BY 1, 2"""
        )


BENCHMARKS = (listing, apply, saving, lateness)
