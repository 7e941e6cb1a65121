"""The panel's words for moments, schedules and amounts."""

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
_NEAR_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}


def when(moment: float, zone: tzinfo, now: float) -> str:
    local = datetime.fromtimestamp(moment, zone)
    day = _NEAR_DAYS.get((local.date() - datetime.fromtimestamp(now, zone).date()).days)
    return f"{day} {local:%H:%M}" if day else friendly(moment, zone)


def pace(text: str) -> str:
    """A schedule, with no abbreviation that a newcomer would have to learn."""
    if interval := re.fullmatch(r"every (\d+)([mhdw])", text):
        return f"Every {counted(int(interval[1]), UNITS[interval[2]]).removeprefix('1 ')}"
    words = "on request only" if text == "manual" else schedule.in_words(text)
    return upper_first(re.sub(r"\b(mon|tue|wed|thu|fri|sat|sun)\b", lambda day: day[0].title(), words))


def lasted(seconds: float) -> str:
    if seconds < MINUTE:
        return f"{max(seconds, 0):.1f} s"
    return f"{seconds / MINUTE:.0f} min" if seconds < 2 * HOUR else f"{seconds / HOUR:.1f} h"


def money(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.1 else f"${dollars:.4f}"


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]
