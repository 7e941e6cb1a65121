"""What the owner would want to know about a routine on this machine before trusting it to run."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial

from apx import schedule
from apx.ledger.projects import Project
from apx.notices import channels
from apx.notices.budget import quiet_until
from apx.reconcile.slips import slips
from apx.reconcile.timetable import runs_here
from apx.schedule import Slots
from apx.spec.routine import MODEL_ACTIONS, Routine
from apx.system.secrets import MissingSecretError
from apx.workspace import Workspace


class Notes:
    """It remembers its look-ups, since a plan may have thousands of routines that share a model and a channel."""

    def __init__(self, workspace: Workspace, project: Project, now: float) -> None:
        self._workspace, self._project, self._now = workspace, project, now
        self._config = workspace.config
        self._secrets = set(workspace.secrets.names())
        self._channel_trouble = cache(partial(channels.missing, workspace))
        self._model_troubles: dict[object, list[str]] = {}

    def first_slot(self, spec: Routine) -> float | None:
        if not spec.enabled or not runs_here(spec.runs_on, self._config.machine):
            return None
        zone = self._config.zone_for(spec.timezone)
        return Slots(schedule.parse(spec.schedule), zone, int(self._now)).after(self._now)

    def on(self, spec: Routine) -> list[str]:
        if not runs_here(spec.runs_on, self._config.machine):
            return [f"It does not run on this machine, which is `{self._config.machine}`."]
        return [*self._timing(spec), *self.missing(spec), *slips(spec, self._project.folder)]

    def missing(self, spec: Routine) -> list[str]:
        """The secrets, channel, agent, model and servers that it needs and this machine lacks."""
        found = [str(MissingSecretError(name)) for name in spec.secrets if name not in self._secrets]
        if (spec.channel or spec.action != "shell") and (trouble := self._channel_trouble(spec.channel)):
            found.append(trouble)
        if spec.action in MODEL_ACTIONS and spec.call != "never":
            found += self._model_trouble(spec)
        return found

    def _timing(self, spec: Routine) -> Iterator[str]:
        kind, slot = schedule.parse(spec.schedule), None
        if isinstance(kind, schedule.Once) and spec.enabled and self.first_slot(spec) is None:
            yield "That time has passed, so it will not run."
        if spec.action == "shell" or spec.anchor or not self._config.channels:
            return
        if isinstance(kind, schedule.Once) or (isinstance(kind, schedule.Cron) and kind.fixed_time):
            slot = self.first_slot(spec)
        zone = self._config.zone
        if slot and (end := quiet_until(self._config.budget, slot, zone)):
            due, arrives = (f"{datetime.fromtimestamp(moment, zone):%H:%M}" for moment in (slot, end))
            yield f"{due} is in quiet hours, so it will arrive at {arrives}. Set `anchor: true` to get it on time."

    def _model_trouble(self, spec: Routine) -> list[str]:
        from apx.agents import readiness

        needs = (spec.action, spec.agent, spec.model, spec.tools.servers)
        if needs not in self._model_troubles:
            is_optional = spec.action != "agent" and not readiness.has_model(self._workspace, spec)
            self._model_troubles[needs] = [] if is_optional else readiness.missing(self._workspace, self._project, spec)
        return self._model_troubles[needs]
