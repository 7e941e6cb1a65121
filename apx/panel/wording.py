"""Formatting of times, schedules and amounts for the panel."""

import re
from datetime import datetime, tzinfo

from apx import schedule
from apx.system.clock import HOUR, MINUTE, friendly
from apx.system.text import counted

UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}
ACTIONS = {"agent": "Agent", "message": "Message", "shell": "Command", "watch": "Watch", "team": "Team update"}
OUTCOMES = {
    "notified": "Told you",
    "ran": "Ran quietly",
    "skipped": "Skipped",
    "failed": "Failed",
    "missed": "Missed",
    "running": "Running",
}
_RELATIVE_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}


def when(moment: float, zone: tzinfo, now: float) -> str:
    local = datetime.fromtimestamp(moment, zone)
    today = datetime.fromtimestamp(now, zone).date()
    day = _RELATIVE_DAYS.get((local.date() - today).days)
    if day:
        return f"{day} {local:%H:%M}"
    return friendly(moment, zone)


def pace(text: str) -> str:
    """Describe a schedule without any abbreviation that a newcomer would have to learn."""
    if text == "manual":
        return "On request only"
    interval = re.fullmatch(r"every (\d+)([mhdw])", text)
    if interval:
        period = counted(int(interval[1]), UNITS[interval[2]])
        return f"Every {period.removeprefix('1 ')}"
    words = schedule.in_words(text)
    return upper_first(re.sub(r"\b(mon|tue|wed|thu|fri|sat|sun)\b", lambda day: day[0].title(), words))


def lasted(seconds: float) -> str:
    if seconds < MINUTE:
        return f"{max(seconds, 0):.1f} s"
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds / HOUR:.1f} h"


def money(dollars: float) -> str:
    if dollars >= 0.1:
        return f"${dollars:,.2f}"
    return f"${dollars:.4f}"


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]
