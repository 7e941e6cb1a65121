"""Public holidays, from the `holidays` library. It is asked in a short process, so that the daemon never loads it."""

import json
import sys
import time
from datetime import date
from functools import lru_cache

_YEARS_AT_ONCE = 10
_TIMEOUT = 30
# A look-up blocks, and planning asks about many days, so one that has failed is not made again at once.
RETRY_DELAY = 60
_failures: dict[str, tuple[float, str]] = {}


def is_holiday(place: str, day: date) -> bool:
    """Say whether a day is a holiday in a place like `ES` or `ES-MD`. Raise ValueError if that cannot be found out."""
    failed_at, reason = _failures.get(place, (0, ""))
    if reason and time.monotonic() < failed_at + RETRY_DELAY:
        raise ValueError(reason)
    try:
        return day in _decade(place, day.year - day.year % _YEARS_AT_ONCE)
    except ValueError as error:
        _failures[place] = (time.monotonic(), str(error))
        raise


@lru_cache(maxsize=256)
def _decade(place: str, first_year: int) -> frozenset[date]:
    import subprocess

    # `-P` keeps the script's folder, whose modules could hide the library's, off the import path.
    command = [sys.executable, "-P", __file__, place, str(first_year)]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ValueError(f"The holidays of {place} could not be looked up: {error}") from None
    if done.returncode:
        raise ValueError(done.stderr.strip().rpartition("\n")[2] or f"The holidays of {place} could not be looked up.")
    return frozenset(map(date.fromisoformat, json.loads(done.stdout)))


def _print_decade(place: str, first_year: int) -> None:
    import holidays

    country, _, region = place.partition("-")
    try:
        regions = {name.upper(): name for name in holidays.country_holidays(country).subdivisions}
    except NotImplementedError:
        sys.exit(f"No holidays are known for `{country}`: use a country's two-letter code, like ES or US.")
    if region and region not in regions:
        sys.exit(f"`{region}` is not a region of {country}: use {', '.join(regions) or f'{country} alone'}.")
    years = range(first_year, first_year + _YEARS_AT_ONCE)
    days = holidays.country_holidays(country, subdiv=regions.get(region), years=years)
    print(json.dumps([day.isoformat() for day in days]))


if __name__ == "__main__":
    _print_decade(sys.argv[1], int(sys.argv[2]))
