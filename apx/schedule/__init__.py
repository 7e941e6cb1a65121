"""Schedules: reading them, and finding their slots."""

from apx.schedule.cron import Cron
from apx.schedule.kinds import Interval, Manual, Once, Schedule, Slots
from apx.schedule.parsing import describe_schedule, parse

__all__ = ["Cron", "Interval", "Manual", "Once", "Schedule", "Slots", "describe_schedule", "parse"]
