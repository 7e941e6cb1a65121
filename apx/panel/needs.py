"""The "needs you" list at the top of every page: `apx status`'s, with a link to where each thing is dealt with."""

from typing import NamedTuple

from apx.ledger.conditions import ConditionKind
from apx.panel.templating import mend_url, url
from apx.status import Need, NeedKind, RunProblem, Status


class Link(NamedTuple):
    label: str
    url: str


class ListedNeed(NamedTuple):
    heading: str
    text: str
    project: str | None
    section: str
    """The section of the panel that shows a badge for it."""
    link: Link | None


_SECTIONS: dict[NeedKind, tuple[str, str]] = {
    RunProblem.PROPOSAL: ("inbox", "Review it"),
    ConditionKind.HELD: ("changes", "Review them"),
    ConditionKind.SCRIPT: ("changes", "Review it"),
    ConditionKind.INVALID: ("changes", "See the changes"),
    ConditionKind.FOREIGN: ("changes", "See the changes"),
    ConditionKind.FETCH: ("changes", "Check again"),
    ConditionKind.CHANNEL: ("inbox", "See what waits"),
    ConditionKind.EXTENSION: ("extensions", "See it"),
    ConditionKind.DAILY_TOKENS: ("usage", "See usage"),
    ConditionKind.FALLBACK: ("usage", "See usage"),
}


def list_needs(status: Status) -> list[ListedNeed]:
    """List what needs the owner. What concerns the whole machine, such as a dead channel, comes first."""
    mend_urls = {
        f"{project.name}/{problem}": mend_url(project.name, problem)
        for project in status.projects
        if not project.remote
        for problem in status.problems[project.name]
    }
    needs = sorted(status.needs_you, key=lambda need: need.project is not None)
    return [_listed(need, mend_urls.get(need.text)) for need in needs]


def _listed(need: Need, mend_at: str | None) -> ListedNeed:
    section, link = "routines", None
    if need.kind in _SECTIONS:
        section, label = _SECTIONS[need.kind]
        link = Link(label, url(section))
    elif need.routine:
        link = Link("See its runs", url("routines", need.project, need.routine))
    if mend_at:
        link = Link("Mend it", mend_at)
    return ListedNeed(need.heading, need.text, need.project, section, link)
