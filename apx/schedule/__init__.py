"""Schedules: reading them, and finding their slots."""

from apx.schedule.cron import Cron
from apx.schedule.kinds import Interval, Manual, Once, Schedule, Slots
from apx.schedule.parsing import days_at, in_words, parse

__all__ = ["Cron", "Interval", "Manual", "Once", "Schedule", "Slots", "days_at", "in_words", "parse"]
