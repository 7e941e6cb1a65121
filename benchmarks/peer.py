"""APScheduler's side: its background scheduler over SQLite in WAL mode, with commits that are not synced.

Each measure runs in a process of its own: `python -m benchmarks.peer NAME COUNT`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime

# The command that both sides run: it notes the moment at which it started.
STAMP = "date +%s.%N >> stamps"


def measure(name, count):
    done = subprocess.run([sys.executable, "-m", "benchmarks.peer", name, str(count)], capture_output=True, check=True)
    return json.loads(done.stdout)


def spawning(command, count):
    """The floor: milliseconds until the last of `count` starts, with nothing but bash to start."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.time()
        for process in [subprocess.Popen(["bash", "-c", command], cwd=folder) for _ in range(count)]:
            process.wait()
        with open(f"{folder}/stamps") as file:
            return (max(map(float, file)) - start) * 1000


def run(command):
    subprocess.run(["bash", "-c", command])


def add(scheduler, count):
    start, hour = time.perf_counter(), (datetime.now(UTC).hour + 12) % 24
    for number in range(count):
        scheduler.add_job(run, "cron", ["true"], hour=hour, minute=number % 60)
    return (time.perf_counter() - start) * 1000


def add_different(scheduler, count):
    start = time.perf_counter()
    for n in range(count):
        scheduler.add_job(run, "cron", ["true"], minute=n % 60, hour=n // 60 % 24, day=n // 1440 + 1, month="*/2")
    return (time.perf_counter() - start) * 1000


def memory(scheduler, count):
    add(scheduler, count)
    time.sleep(1)
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def last_start(scheduler, count):
    due = int(time.time() + 2 + count * 0.002)
    at = datetime.fromtimestamp(due, UTC)
    with open("stamps", "w+") as file:
        for _ in range(count):
            scheduler.add_job(run, "cron", [STAMP], hour=at.hour, minute=at.minute, second=at.second)
        time.sleep(due - time.time())
        found = []
        while len(found) < count:
            time.sleep(0.3)
            found += file.read().split()
    return (max(map(float, found)) - due) * 1000


def lateness(scheduler, count):
    return statistics.median(last_start(scheduler, 1) for _ in range(count))


def main(name, count):
    from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
    from apscheduler.schedulers.background import BackgroundScheduler
    from sqlalchemy import create_engine, event

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        engine = create_engine(f"sqlite:///{folder}/peer.db")
        pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
        event.listen(engine, "connect", lambda connection, record: connection.executescript(pragmas))
        stores = {"default": SQLAlchemyJobStore(engine=engine)}
        scheduler = BackgroundScheduler(jobstores=stores, job_defaults={"misfire_grace_time": None}, timezone="UTC")
        scheduler.start()
        print(globals()[name](scheduler, int(count)))
        scheduler.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
