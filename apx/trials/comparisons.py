"""Judging what an edit does to past runs, from the answers that a replay has gathered."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from apx.trials.candidates import Candidate
from apx.trials.endings import Ending, Verdict
from apx.trials.recordings import Recording

_INPUT_KEYS = ("action", "pre", "call", "env", "feed", "page", "select", "files", "after", "watch")


class Status(StrEnum):
    """What an edit did to one run, or why that is not known."""

    SAME = "same"
    QUIET_NOW = "quiet_now"
    SPEAKS_NOW = "speaks_now"
    NOISE = "noise"
    """The answer differs, but so does that of the old version when it is asked again."""
    UNSTEADY = "unsteady"
    """The answer differs, but the new version does not give it every time."""
    PRUNED = "pruned"
    INPUT_CHANGED = "input_changed"
    UNRECORDED_CALL = "unrecorded_call"
    UNAPPROVED_MODEL = "unapproved_model"
    FAILED = "failed"
    FAILED_THEN = "failed_then"
    """The recorded run failed, so there is nothing to compare the answer with."""


# The other runs say nothing of what the edit did.
COUNTED = (Status.SAME, Status.QUIET_NOW, Status.SPEAKS_NOW)


@dataclass(frozen=True)
class Edit:
    """Two versions of a routine. `before` is None if there is no earlier one."""

    before: Candidate | None
    after: Candidate

    @cached_property
    def changed_input(self) -> list[str]:
        """Name what has changed among the keys and scripts that decide a run's input, or whether it has a run."""
        if self.before is None:
            return []
        old, new = self.before.spec.model_dump(), self.after.spec.model_dump()
        keys = [key for key in _INPUT_KEYS if old.get(key) != new.get(key)]
        if not (old["pre"] or new["pre"]) and "env" in keys:
            keys.remove("env")
        if keys:
            return keys
        changed_scripts = self.before.pre_scripts ^ self.after.pre_scripts
        return sorted({path for path, _ in changed_scripts})


@dataclass(frozen=True)
class Comparison:
    """One past run, beside what the edited routine answers to its input."""

    recording: Recording
    status: Status
    new: Ending | None = None
    old_again: tuple[Ending, ...] = ()
    """The old version's answers when it was asked again, which it is only where the new one differs."""
    new_again: tuple[Ending, ...] = ()

    @property
    def is_flip(self) -> bool:
        return self.status in (Status.QUIET_NOW, Status.SPEAKS_NOW)

    @property
    def old_differed(self) -> Ending | None:
        return _first_unlike(self.recording.ending, self.old_again)

    @property
    def new_differed(self) -> Ending | None:
        return self.new and _first_unlike(self.new, self.new_again)


@dataclass(frozen=True)
class Replay:
    """The comparisons of one edit, one for each past run."""

    edit: Edit
    comparisons: Sequence[Comparison]
    uses_servers: bool
    refusal: str | None = None
    """Why no model was asked, if the edit names one that is not approved."""

    def having(self, *statuses: Status) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.status in statuses]

    @property
    def compared(self) -> list[Comparison]:
        """The runs that the counts are made of."""
        return self.having(*COUNTED)


def judge(recorded: Ending, new: Ending, old_again: Sequence[Ending] = (), new_again: Sequence[Ending] = ()) -> Status:
    """Say what an edit did to one run, going by the answers so far."""
    for ending in (new, *old_again, *new_again):
        if not ending.is_known:
            return Status(ending.verdict)
    if not recorded.is_known:
        return Status.FAILED_THEN
    if new.verdict is recorded.verdict:
        return Status.SAME
    if _first_unlike(recorded, old_again):
        return Status.NOISE
    if _first_unlike(new, new_again):
        return Status.UNSTEADY
    if new.verdict is Verdict.QUIET:
        return Status.QUIET_NOW
    return Status.SPEAKS_NOW


def _first_unlike(ending: Ending, others: Sequence[Ending]) -> Ending | None:
    return next((other for other in others if other.verdict is not ending.verdict), None)
