"""Refusing a foreign checkout: one with a commit that the project's branch lacks, and that was not made here.

On the project's branch, the answer costs one small read. Elsewhere git is asked once, until a ref moves.
"""

import contextlib
import json
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from apx.errors import ApxError, LedgerError
from apx.ledger import settings, trusted_commits
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.system.clock import DAY
from apx.system.git_files import FileVersion, Head, file_version, read_head
from apx.system.text import escape_controls, pluralize, replace_surrogates
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.trust.history import Commit, History

_KEYS_THAT_USE_FILES = ("pre", "command", "post", "files", "attach")
_MAX_AUTHOR_LENGTH = 60
_MAX_ATTEMPTS = 5


class _Verdict(NamedTuple):
    """What git said of a checkout, with all that the answer rests on."""

    refusal: str | None
    question: tuple[object, ...]
    files: dict[str, FileVersion]

    def is_current(self) -> bool:
        return all(file_version(path) == seen for path, seen in self.files.items())


_verdicts: dict[Path, _Verdict] = {}
_locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)


def require_trusted(workspace: Workspace, project: Project) -> None:
    """Refuse a foreign checkout. Call it before anything that runs or reads a project's files."""
    refusal = why_foreign(workspace, project)
    if refusal:
        raise ApxError(refusal)


def why_foreign(workspace: Workspace, project: Project) -> str | None:
    """Say why a project's checkout may not run, and what to do about it, or return None if it may."""
    for _ in range(_MAX_ATTEMPTS):
        verdict = _judge_checkout(workspace, project)
        # If a ref moved between two of git's answers, they may not fit together, and make a commit seem foreign.
        if verdict.refusal is None or verdict.is_current():
            break
    return verdict.refusal


def uses_project_files(routine: AppliedRoutine) -> bool:
    """Say whether a routine runs or reads its project's files. A fixed message does not."""
    from apx.spec.actions import ACTIONS

    if ACTIONS[routine.action].uses_model:
        return True
    spec = json.loads(routine.spec)
    return any(spec.get(key) for key in _KEYS_THAT_USE_FILES)


def trust_checkout(workspace: Workspace, project: Project) -> str | None:
    """Accept a foreign checkout's commit for runs, and return it. Return None if the checkout is not foreign."""
    from apx.system.git import git

    if not project.key:
        raise ApxError(f"{project.name} is not registered. Run `apx apply` without --trust.")
    if not why_foreign(workspace, project):
        return None
    revision = git(project.folder, "rev-parse", "--verify", "HEAD")
    trusted_commits.accept(workspace.ledger, project.key, revision)
    return revision


def remember_own_commits(workspace: Workspace, project: Project) -> None:
    """Record the owner's commits on every branch, if there may be new ones, before the reflog forgets them.

    The records stay for good, since a branch that is deleted here can be fetched back.
    """
    from apx.system.git import GitError

    head = local_head(project)
    if head is None:
        return
    # Commits in other worktrees leave this log as it is, so look once a day as well.
    name = f"reflog:{project.key}"
    version = str((file_version(f"{head.git_dir}/logs/HEAD"), time.time() // DAY))
    if settings.get(workspace.ledger, name) == version:
        return
    try:
        history = _history(workspace, project, _branch_refs(project))
        own = history.own_among(history.unapproved("--branches", "--remotes"))
    except GitError:
        # Whatever next needs git says what is wrong with it.
        return
    with workspace.ledger.bookkeeping(), workspace.ledger.transaction():
        trusted_commits.add_own(workspace.ledger, project.key, own)
        settings.put(workspace.ledger, name, version)


def local_head(project: Project) -> Head | None:
    """Read the HEAD of a registered project that is in a repository of the owner's, and not in one of apx's."""
    if project.remote or not project.key:
        return None
    return read_head(project.folder)


def _judge_checkout(workspace: Workspace, project: Project) -> _Verdict:
    head = local_head(project)
    if head is None or (project.branch and head.is_on(project.branch)):
        return _Verdict(None, (), {})
    accepted = trusted_commits.accepted(workspace.ledger, project.key)
    # What the project's branch is being rebased onto is as good as merged into it.
    onto = head.rebase_target(project.branch or "")
    question = (workspace.home.root, project.name, project.branch, head, accepted, onto)
    with _locks[project.folder]:
        verdict = _verdicts.get(project.folder)
        if verdict is None or verdict.question != question or not verdict.is_current():
            try:
                verdict = _verdicts[project.folder] = _judge(workspace, project, head, onto, question)
            except LedgerError:
                raise
            except ApxError as error:
                return _Verdict(f"apx cannot tell whose commits are checked out in {project.name}. {error}", (), {})
        return verdict


def _judge(
    workspace: Workspace, project: Project, head: Head, onto: str | None, question: tuple[object, ...]
) -> _Verdict:
    refs = _branch_refs(project)
    common_dir = head.common_dir
    names = ("config", "packed-refs", "reftable/tables.list", head.target or "HEAD", *refs)
    paths = [f"{head.git_dir}/HEAD", f"{head.git_dir}/reftable/tables.list"]
    paths += [f"{common_dir}/{name}" for name in names]
    # The versions are read before the commits, so that a ref that moves meanwhile makes the verdict stale.
    files = {path: file_version(path) for path in paths}
    if onto:
        refs.append(onto)
    history = _history(workspace, project, refs)
    commits = history.unapproved("HEAD")
    own = history.own_among(commits)
    if own:
        # A busy or full ledger must not stop a run: the reflog still has these.
        with contextlib.suppress(LedgerError), workspace.ledger.transaction():
            trusted_commits.add_own(workspace.ledger, project.key, own)
    foreign = [commit for commit in commits if commit.revision not in own]
    if not foreign:
        return _Verdict(None, question, files)
    return _Verdict(_describe(project, foreign), question, files)


def _history(workspace: Workspace, project: Project, refs: list[str]) -> "History":
    from apx.trust.history import History

    tips = [*refs, *trusted_commits.accepted(workspace.ledger, project.key)]
    # The project was applied on a detached HEAD, or its branch has been renamed or deleted.
    if not refs and project.revision:
        tips.append(project.revision)
    return History(project.folder, tips, trusted_commits.own(workspace.ledger, project.key))


def _branch_refs(project: Project) -> list[str]:
    """Name the project's branch and its upstream. A project that has no branch yet takes a repository's only one."""
    from apx.system.git import git
    from apx.trust.history import GIT_TIMEOUT

    pattern = f"refs/heads/{project.branch or ''}"
    listing = git(project.folder, "for-each-ref", "--format=%(refname) %(upstream)", pattern, timeout=GIT_TIMEOUT)
    branches = [line.split() for line in listing.split("\n") if line]
    if project.branch:
        branches = [refs for refs in branches if refs[0] == pattern]
    if len(branches) != 1:
        return []
    return branches[0]


def _describe(project: Project, foreign: "list[Commit]") -> str:
    newest = foreign[0]
    author = escape_controls(replace_surrogates(newest.author[:_MAX_AUTHOR_LENGTH]))
    which = f"{newest.revision[:7]}, by {author}"
    if len(foreign) > 1:
        which += f", and {pluralize(len(foreign) - 1, 'other')}"
    return (
        f"{project.name}'s checkout has a commit that was not made in this clone ({which}), "
        f"so nothing that uses its files runs. Switch back to {project.branch or 'your own branch'}, "
        f"or review it and run `apx apply {project.name} --trust`."
    )
