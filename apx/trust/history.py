"""Telling the owner's commits from other people's, by following each copy back to its originals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from apx.system.clock import DAY
from apx.system.git import git
from apx.trust.reflog import LOG_FORMAT, Reflog, parse_reflog

GIT_TIMEOUT = 30


class Commit(NamedTuple):
    revision: str
    author: str
    email: str
    authored: str
    subject: str

    @property
    def authorship(self) -> tuple[str, str, str]:
        """Who wrote it and at what second. A rebase and a cherry-pick keep these."""
        return self.author, self.email, self.authored


class History:
    """One look at a repository. git is asked only what the answer needs, and each thing once."""

    def __init__(self, folder: Path, approved_tips: Sequence[str], known_own: Set[str]) -> None:
        self._folder = folder
        self._approved_tips = approved_tips
        self._known_own = known_own
        self._unapproved: dict[tuple[str, ...], list[Commit]] = {}

    def unapproved(self, *tips: str) -> list[Commit]:
        """List the commits that these tips have and the approved ones lack, newest first."""
        if tips not in self._unapproved:
            self._unapproved[tips] = self._log(*tips, "--not", *self._approved_tips)
        return self._unapproved[tips]

    def own_among(self, commits: Iterable[Commit]) -> set[str]:
        """Return the commits that were written in this clone, or copied here from those or from approved ones."""
        return {commit.revision for commit in commits if self._is_own(commit.revision)}

    def _is_own(self, revision: str) -> bool:
        pending, seen = [revision], {revision}
        has_source = False
        while pending:
            current = pending.pop()
            if current in self._known_own or current in self._reflog.written:
                has_source = True
                continue
            if current != revision and self._is_approved(current):
                has_source = True
                continue
            originals = self._originals(current)
            if not originals:
                return False
            pending += originals - seen
            seen |= originals
        return has_source

    def _is_approved(self, revision: str) -> bool:
        return revision in self._recent and revision not in self._recent_unapproved

    def _originals(self, revision: str) -> set[str]:
        """Return the commits that this one may have been made from here. One from elsewhere has none."""
        reflog = self._reflog
        if revision in reflog.amended:
            originals = {reflog.amended[revision]}
            if revision in reflog.squashed:
                originals.update(commit.revision for commit in self.unapproved(reflog.squashed[revision]))
            return originals
        if revision not in reflog.picked or revision not in self._recent:
            return set()
        copy = self._recent[revision]
        alike = self._originals_by_authorship[copy.authorship]
        # Anyone can claim an author and a date, so every commit that could be the original must be the owner's.
        same_subject = [commit for commit in alike if commit.subject == copy.subject]
        return {commit.revision for commit in same_subject or alike}

    @cached_property
    def _reflog(self) -> Reflog:
        arguments = "log", "--walk-reflogs", "--no-abbrev", f"--format={LOG_FORMAT}", "--all", "--"
        return parse_reflog(git(self._folder, *arguments, timeout=GIT_TIMEOUT))

    @cached_property
    def _originals_by_authorship(self) -> dict[tuple[str, str, str], list[Commit]]:
        found = defaultdict(list)
        for revision, commit in self._recent.items():
            if revision in self._known_own or revision not in self._reflog.picked:
                found[commit.authorship].append(commit)
        return found

    @cached_property
    def _recent_unapproved(self) -> set[str]:
        return {commit.revision for commit in self.unapproved("--all", "--reflog", "FETCH_HEAD")}

    @cached_property
    def _recent(self) -> dict[str, Commit]:
        """Every commit that could be a copy or an original: none is older than the first unapproved one's writing."""
        unapproved = self.unapproved("--all", "--reflog", "FETCH_HEAD")
        copies = self._reflog.picked | self._reflog.amended.keys()
        oldest = min((int(commit.authored or 0) for commit in unapproved if commit.revision in copies), default=0)
        approved = self._log(f"--max-age={max(oldest - int(DAY), 0)}", *self._approved_tips, "HEAD")
        return {commit.revision: commit for commit in (*unapproved, *approved)}

    def _log(self, *arguments: str) -> list[Commit]:
        options = "--ignore-missing", "--format=%H%x00%an%x00%ae%x00%at%x00%s"
        listing = git(self._folder, "log", *options, *arguments, "--", timeout=GIT_TIMEOUT)
        return [Commit(*line.split("\0", 4)) for line in listing.split("\n") if line]
