"""Each cron field means what it does to croniter, which is another library than the one that apx uses."""

import pytest
from croniter import croniter

from apx.schedule import parse

RANGES = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 6)]


def values_of(cron):
    return cron.minutes, cron.hours, cron.days.dates, cron.days.months, cron.days.weekdays


@pytest.mark.parametrize("index", range(5))
@pytest.mark.parametrize("field", ["5", "1,3-5", "*/2", "*/5", "1/2", "2/1", "3/4", "1-5/2", "2-7", "7", "1-7/3"])
def test_a_field_has_the_values_that_croniter_gives_it(index, field):
    fields = ["*"] * 5
    fields[index] = field
    line = " ".join(fields)
    expected = croniter.expand(line)[0][index]
    if expected == ["*"]:
        expected = range(RANGES[index][0], RANGES[index][1] + 1)

    assert values_of(parse(line))[index] == tuple(expected)
