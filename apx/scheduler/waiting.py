"""Routines that are due but wait for the owner, because of a foreign checkout or a script that is not applied."""

from functools import cache

from apx.agents.checkouts import Judge, find_foreign
from apx.ledger import conditions, routines
from apx.ledger.conditions import ConditionKind
from apx.scheduler.claims import Candidate
from apx.system import scripts
from apx.system.clock import HOUR
from apx.trust.checkout import why_foreign
from apx.trust.scripts import describe_changed, describe_git_operation
from apx.workspace import Workspace


class Waiting:
    """What one pass of the scheduler has found that it cannot start."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.routine_keys: set[int] = set()
        self._project_keys: set[int] = set()
        self._alerts: dict[ConditionKind, dict[int, str]] = {ConditionKind.FOREIGN: {}, ConditionKind.SCRIPT: {}}

    def startable(self, candidates: list[Candidate]) -> list[Candidate]:
        """Return the candidates that may start. The others are among `routine_keys` from now on."""
        judge = cache(why_foreign)
        return [candidate for candidate in candidates if self._may_start(candidate, judge)]

    def record(self, now: float) -> set[int]:
        """Record the waits, each to alert after an hour. If they have changed, return the keys of their projects."""
        ledger = self._workspace.ledger
        changed: set[int] = set()
        for kind, texts in self._alerts.items():
            recorded = {each.routine_key or each.project_key: each.text for each in conditions.active(ledger, kind)}
            if recorded != texts:
                with ledger.transaction():
                    conditions.replace(ledger, kind, texts=texts, alert_at=now + HOUR)
                changed = self._project_keys
        return changed

    def _may_start(self, candidate: Candidate, judge: Judge) -> bool:
        routine = candidate.routine
        if routine.removed:
            return True
        if routine.key in self.routine_keys:
            return False
        return self._has_trusted_checkout(candidate, judge) and self._has_approved_scripts(candidate)

    def _has_trusted_checkout(self, candidate: Candidate, judge: Judge) -> bool:
        foreign = find_foreign(self._workspace, candidate.project, candidate.routine, judge)
        if not foreign:
            return True
        # All of the project's routines are judged together, so that a burst is not gone through one by one.
        self.routine_keys.add(candidate.routine.key)
        for routine in routines.list_all(self._workspace.ledger, candidate.project.key):
            if find_foreign(self._workspace, candidate.project, routine, judge):
                self.routine_keys.add(routine.key)
        self._project_keys.add(foreign.project.key)
        self._alerts[ConditionKind.FOREIGN][foreign.project.key] = f"Routines are waiting to run: {foreign.refusal}"
        return False

    def _has_approved_scripts(self, candidate: Candidate) -> bool:
        routine, project = candidate.routine, candidate.project
        changed = scripts.changed_scripts(project.folder, routine.scripts)
        reason = describe_changed(project, changed) if changed else self._why_still_waiting(candidate)
        if not reason:
            return True
        self.routine_keys.add(routine.key)
        self._project_keys.add(project.key)
        self._alerts[ConditionKind.SCRIPT][routine.key] = f"{routine.address} is waiting to run: {reason}"
        return False

    def _why_still_waiting(self, candidate: Candidate) -> str | None:
        """Keep a wait going through a rebase, which brings back the applied scripts for only a moment."""
        routine = candidate.routine
        if not routine.scripts.hashes:
            return None
        if not conditions.text_of(self._workspace.ledger, ConditionKind.SCRIPT, routine.key):
            return None
        return describe_git_operation(candidate.project)
