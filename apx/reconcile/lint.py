"""Warnings about a valid routine: what this machine lacks for it, and likely mistakes in it."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from functools import cache, cached_property, partial
from pathlib import Path

from apx import schedule
from apx.ledger import routines
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.notices import channels
from apx.notices.quiet_hours import quiet_until
from apx.reconcile.render.forecast import weekly_runs
from apx.schedule import Slots
from apx.schedule.durations import parse_duration
from apx.schedule.kinds import has_fixed_time, parts_of
from apx.schedule.rules import holiday_problems, parse_rules
from apx.schedule.words import ordinal
from apx.spec.actions import ACTIONS
from apx.spec.placeholders import PLACEHOLDERS, placeholders_in
from apx.spec.sources import fixed_folder
from apx.spec.stored_routine import StoredRoutine
from apx.system.clock import DAY, WEEK
from apx.system.secrets import MissingSecretError
from apx.system.text import did_you_mean
from apx.timetable.slots import next_slot, runs_here
from apx.workspace import Workspace

_MAX_RARE_SLOTS = 24
_OWN_SCRIPT = re.compile(r"\./[\w./-]+(?!\S)")


class RoutineLinter:
    """Checks routines against this machine. It caches look-ups, since thousands may share a model and a channel."""

    def __init__(self, workspace: Workspace, project: Project, now: float) -> None:
        self._workspace, self._project, self._now = workspace, project, now
        self._config = workspace.config_summary
        self._secrets = set(workspace.secrets.names())
        self._channel_problem = cache(partial(channels.channel_problem, workspace))
        self._model_problem_cache: dict[str, list[str]] = {}

    def first_slot(self, spec: StoredRoutine) -> float | None:
        if not spec.enabled or not runs_here(spec.runs_on, self._config.machine):
            return None
        zone = self._config.zone_for(spec.timezone)
        return Slots(schedule.parse(spec.schedule), zone, int(self._now), parse_rules(spec.rules)).after(self._now)

    def lint(self, spec: StoredRoutine, applied: AppliedRoutine | None = None) -> list[str]:
        """List all that the owner should know about this routine. `applied` is its version in the ledger."""
        if not runs_here(spec.runs_on, self._config.machine):
            return [f"It does not run on this machine, which is `{self._config.machine}`."]
        return [
            *self._timing_warnings(spec, applied),
            *self._quiet_hours_warnings(spec),
            *self._team_warnings(spec),
            *self.missing_requirements(spec),
            *_likely_mistakes(spec, self._project.folder),
        ]

    def missing_requirements(self, spec: StoredRoutine) -> list[str]:
        """List the secrets, channel, agent, model and servers that the routine needs and this machine lacks."""
        problems = [str(MissingSecretError(name)) for name in spec.secrets if name not in self._secrets]
        for folder in dict.fromkeys(map(fixed_folder, spec.files)):
            if self._project.folder.is_dir() and not (self._project.folder / folder).is_dir():
                problems.append(f"The folder {folder} does not exist in the project, so no file can arrive in it.")
        if spec.except_:
            problems += holiday_problems(parse_rules(spec.rules).exceptions)
        if spec.select and not _is_selector(spec.select):
            problems.append(f"`{spec.select}` is not a CSS selector.")
        if spec.channel or ACTIONS[spec.action].notifies:
            problem = self._channel_problem(spec.channel)
            if problem:
                problems.append(problem)
        if ACTIONS[spec.action].uses_model and spec.call != "never":
            problems += self._model_problems(spec)
        return problems

    def _timing_warnings(self, spec: StoredRoutine, applied: AppliedRoutine | None) -> Iterator[str]:
        kind = schedule.parse(spec.schedule)
        if isinstance(kind, schedule.Once) and spec.enabled and self.first_slot(spec) is None:
            had_its_slot = applied and applied.schedule == spec.schedule and (applied.last_slot or 0) >= applied.since
            if not had_its_slot:
                yield "That time has passed, so it will not run."
        elif spec.rules and spec.enabled and self.first_slot(spec) is None:
            yield f"No slot is left by `{spec.rules}`, so it will not run."
        if "monthly" in spec.schedule:
            yield from _short_month_warnings(spec.schedule)
        if spec.except_ and spec.enabled and all(map(has_fixed_time, parts_of(kind))):
            yield from self._left_out_warnings(spec)

    def _quiet_hours_warnings(self, spec: StoredRoutine) -> Iterator[str]:
        if not ACTIONS[spec.action].notifies or spec.anchor or not self._config.channels:
            return
        if not all(map(has_fixed_time, parts_of(schedule.parse(spec.schedule)))):
            return
        slot = self.first_slot(spec)
        if not slot:
            return
        zone = self._config.zone
        end = quiet_until(self._config.quiet_hours, slot, zone)
        if end:
            due, arrives = (f"{datetime.fromtimestamp(moment, zone):%H:%M}" for moment in (slot, end))
            yield f"{due} is in quiet hours, so it will arrive at {arrives}. Set `anchor: true` to get it on time."

    def _left_out_warnings(self, spec: StoredRoutine) -> Iterator[str]:
        """Name the coming year's slots that `except` takes from a routine that runs about monthly, or less often."""
        zone = self._config.zone_for(spec.timezone)
        slots = Slots(schedule.parse(spec.schedule), zone, int(self._now))
        days: list[date] = []
        slot = slots.after(self._now)
        while slot and slot < self._now + 365 * DAY:
            if len(days) == _MAX_RARE_SLOTS:
                return
            days.append(datetime.fromtimestamp(slot, zone).date())
            slot = slots.after(slot)
        rules = parse_rules(spec.rules)._replace(until=None)
        left_out = [str(day) for day in days if not rules.allows_day(day)]
        if left_out:
            yield f"`except` leaves out {', '.join(left_out)}, and no other day makes up for that."

    def _team_warnings(self, spec: StoredRoutine) -> Iterator[str]:
        if ACTIONS[spec.action].gathers_parked and self.first_slot(spec):
            yield "Notices from agents other than Home's wait for this update, unless they are anchors."
        elif spec.is_team_member and not spec.anchor and self._has_team_update:
            yield "Its notices wait for the next team update. Set `anchor: true` to get them at once."

    @cached_property
    def _has_team_update(self) -> bool:
        """Whether a team routine is on. One that was applied a moment ago has no stored slot yet."""
        return any(next_slot(team, self._config, self._now) for team in routines.teams(self._workspace.ledger))

    def _model_problems(self, spec: StoredRoutine) -> list[str]:
        from apx.agents import preflight

        tools = spec.tools
        needs = repr((spec.action, spec.agent, spec.model, tools.servers, tools.extensions, tools.ask, *tools.commands))
        if needs not in self._model_problem_cache:
            is_optional = not ACTIONS[spec.action].needs_model and not preflight.has_model(self._workspace, spec)
            if is_optional:
                self._model_problem_cache[needs] = []
            else:
                self._model_problem_cache[needs] = preflight.missing_requirements(self._workspace, self._project, spec)
        return self._model_problem_cache[needs]


def _short_month_warnings(text: str) -> Iterator[str]:
    for number in (29, 30, 31):
        if ordinal(number) in text and "last day" not in text:
            yield f"A month with no {ordinal(number)} is left out. `last day of month` comes in every month."


def _is_selector(text: str) -> bool:
    from apx.parsers.client import parse

    return bool(parse("selector", text.encode()))


def _exists_in_project(folder: Path, path: str) -> bool:
    from apx.system.clone_paths import where_runs_happen

    return any((place / path).exists() for place in (folder, where_runs_happen(folder)))


def _likely_mistakes(spec: StoredRoutine, folder: Path) -> Iterator[str]:
    """Yield a warning for each thing in a routine that is allowed, and is probably not what was meant."""
    for name in dict.fromkeys(placeholders_in(spec.prompt or spec.text)):
        if name not in PLACEHOLDERS:
            hint = did_you_mean(name, PLACEHOLDERS)
            if hint:
                yield f"`{{{{{name}}}}}` is not filled in.{hint}"
        if name in ("pre_output", "changes") and not (spec.pre or spec.source or spec.webhook or spec.after):
            yield f"`{{{{{name}}}}}` will be empty, since there is no `pre`."
    for command in spec.commands:
        if "pre_output" in placeholders_in(command):
            yield 'Nothing is filled in inside a command: use "$APX_PRE_OUTPUT".'
        script = _OWN_SCRIPT.match(command)
        if not script or not folder.is_dir():
            continue
        if not _exists_in_project(folder, script[0]):
            yield f"{script[0]} does not exist in the project."
    if spec.max_silence and 0 < weekly_runs(spec) * parse_duration(spec.max_silence) < 0.9 * WEEK:
        yield "`max_silence` is shorter than the time between its runs, so it will alert even when all is well."
    for name, value in spec.env.items():
        if value.startswith("~/"):
            yield f"The value of {name} is not expanded by a shell: write it out in full."
