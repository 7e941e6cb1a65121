"""How long `apx import` takes."""

import time

from benchmarks.harness import Line


def import_crontab(site):
    """A crontab of 10 jobs, and one of 1,000."""
    folder = site.project().folder
    for count in (10, 1000):
        crontab = folder / f"crontab-{count}"
        crontab.write_text("".join(f"{n % 60} 3 * * * /opt/job-{count}-{n}.sh >> log 2>&1\n" for n in range(count)))
        start = time.perf_counter()
        site.command("import", "crontab", crontab)
        yield Line(f"Importing a crontab of {count:,} jobs", (time.perf_counter() - start) * 1000)


BENCHMARKS = [import_crontab]
