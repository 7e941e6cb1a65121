"""Which files an agent may read. The built-in tools and the sandbox of MCP servers all ask here."""

import os
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from functools import cache
from pathlib import Path

from apx.agents.files import ApxPrivatePaths, private_paths
from apx.agents.permissions.credentials import has_credential_name, is_credential_path
from apx.agents.permissions.gitignore import IgnoredFiles
from apx.agents.permissions.paths import casefold_path, covers, is_granted, is_within, leads_to, path_parts
from apx.errors import ApxError
from apx.system import git
from apx.system.home import Home

MAX_DEPTH = 100


class Hidden(Enum):
    """Why a path may not be read."""

    GIT = "is git's own"
    APX = "is apx's own"
    TOO_DEEP = f"is more than {MAX_DEPTH} folders deep"
    CREDENTIALS = "may hold credentials"
    IGNORED = "is ignored by git"


def suggest_grant(path: str) -> str:
    """Return the grant that the owner would most likely write to allow a path."""
    if "/" in path:
        return f"{os.path.dirname(path)}/"
    return path


class ReadPolicy:
    """Decides which of a folder's files an agent may read.

    `env_files` are the real paths of servers' `envFile`s. The policy caches folders and what git ignores, so make one
    for each tool call. It blocks, so use it in a thread.
    """

    def __init__(
        self,
        home: Home,
        folder: Path,
        grants: Sequence[str] = (),
        env_files: Collection[str] = (),
        *,
        use_gitignore: bool = True,
    ) -> None:
        self.home = home
        self.folder = folder.resolve()
        self.grants = grants
        self.env_files = env_files
        self._root = str(self.folder).rstrip("/")
        self._private_paths = ApxPrivatePaths(home)
        # A followed project and an extension's skills are themselves kept in the state folder.
        self._is_in_state = self._root in self._private_paths and self.folder != home.state.resolve()
        self._env_files = {casefold_path(path) for path in env_files}
        hidden_by_path = (*env_files, *private_paths(home))
        self._parents_of_hidden = {casefold_path(os.path.dirname(path)).rstrip("/") for path in hidden_by_path}
        self._ignored = IgnoredFiles(home, str(self.folder)) if use_gitignore else None
        self._real_folder = cache(_real_path)

    def for_folder(self, folder: Path) -> "ReadPolicy":
        """Return the policy for a folder that the agent was given, such as a skill's, with the grants that reach it.

        The folder may be outside the project, or ignored as a whole. Then only its own `.gitignore` counts.
        """
        real = str(folder.resolve())
        if not is_within(real, self._root):
            return ReadPolicy(self.home, folder, (), self.env_files)
        relative = os.path.relpath(real, self.folder)
        depth = len(path_parts(relative))
        reaching = [grant for grant in self.grants if covers(grant, relative) or leads_to(relative, grant)]
        grants = ["/".join(path_parts(grant)[depth:]) or "." for grant in reaching]
        policy = ReadPolicy(self.home, folder, grants, self.env_files)
        if self._ignored and relative not in self._ignored:
            policy._ignored = IgnoredFiles(self.home, str(self.folder), inside=relative)
        return policy

    def why_hidden(self, relative: str) -> Hidden | None:
        """Return why a path may not be read, or None if it may. The path is relative, and has no links."""
        reason = self._why_unreachable(relative)
        if reason:
            return reason
        if self.holds_credentials(relative) and not self._is_named_by_a_grant(relative):
            reason = Hidden.CREDENTIALS
        elif self._ignored and not is_granted(relative, self.grants) and relative in self._ignored:
            reason = Hidden.IGNORED
        if reason and self._leads_to_a_grant(relative):
            return None
        return reason

    def may_hide_any(self, folder: str, names: Sequence[str]) -> bool:
        """Return False if `why_hidden` surely allows all these entries of a readable folder. This is far quicker."""
        joined = "/".join((folder, *names))
        if has_credential_name(joined) or _is_in_git_folder(joined) or folder.count("/") >= MAX_DEPTH - 1:
            return True
        if casefold_path(self.absolute(folder)).rstrip("/") in self._parents_of_hidden:
            return True
        return self._ignored is not None and self._ignored.any_directly_in(folder)

    def holds_credentials(self, relative: str) -> bool:
        if self._env_files and casefold_path(self.absolute(relative)) in self._env_files:
            return True
        return is_credential_path(self._root, relative)

    def is_hidden_by_path(self, relative: str) -> bool:
        """Return whether a path is hidden for where it is, not for its name: git's, apx's or a server's `envFile`."""
        return bool(self._why_unreachable(relative)) or casefold_path(self.absolute(relative)) in self._env_files

    def absolute(self, relative: str) -> str:
        if relative == ".":
            return str(self.folder)
        return f"{self._root}/{relative}"

    def resolve_relative(self, requested: str) -> str:
        """Follow a path's links and return it relative to the project, refusing what no grant can allow."""
        parts = path_parts(requested)
        if requested.startswith(("/", "~/")) or ".." in parts or "\0" in requested:
            raise ApxError(
                f"Refused: `{requested}` is not a path inside the project. No grant allows `..` or a full path."
            )
        real = self._follow_links(parts)
        if not real or not is_within(real, self._root):
            raise ApxError(f"Refused: `{requested}` is a link that leads out of the project. No grant allows that.")
        relative = real.removeprefix(self._root).lstrip("/") or "."
        reason = Hidden.GIT if _is_in_git_folder(requested) else self._why_unreachable(relative)
        if reason:
            raise ApxError(f"Refused: `{requested}` {reason.value}. No grant allows it.")
        return relative

    def resolve_readable(self, requested: str) -> str:
        """Return the real, absolute path of a file or folder that the agent may read, or raise an ApxError."""
        relative = self.resolve_relative(requested)
        real = self.absolute(relative)
        reason = self.why_hidden(relative)
        if reason is None and self._is_credential_link("/".join(path_parts(requested)), relative):
            reason = Hidden.CREDENTIALS
        if reason is None:
            return real
        grant = relative
        if os.path.isdir(real):
            grant = f"{relative}/"
        elif reason is Hidden.IGNORED:
            grant = suggest_grant(relative)
        raise ApxError(f"Refused: `{requested}` {reason.value}. The owner can allow it with `tools.read: [{grant}]`.")

    def entries(self, folder: str) -> Iterator[tuple[str, str]]:
        """Yield the project path and the real path of each readable entry directly in a folder."""
        parents = path_parts(folder)
        for name in sorted(os.listdir(self.resolve_readable(folder))):
            path = "/".join((*parents, name))
            try:
                yield path, self.resolve_readable(path)
            except git.GitError:
                raise
            except ApxError:
                continue

    def files(self, start: str) -> Iterator[tuple[str, str]]:
        """Yield the project path and the real path of each readable file, at any depth.

        Links to folders are not followed, so there are no loops.
        """
        stack = [(start, self.resolve_readable(start))]
        while stack:
            path, real = stack.pop()
            if not os.path.isdir(real):
                yield path, real
            elif path == start or self._can_descend(path, real):
                stack += reversed(list(self.entries(path)))

    def _why_unreachable(self, relative: str) -> Hidden | None:
        if _is_in_git_folder(relative):
            return Hidden.GIT
        if not self._is_in_state and self.absolute(relative) in self._private_paths:
            return Hidden.APX
        if relative.count("/") >= MAX_DEPTH:
            return Hidden.TOO_DEEP
        return None

    def _is_named_by_a_grant(self, relative: str) -> bool:
        """Return whether a grant names these credentials. One for a folder that merely has them in it does not."""
        parts = path_parts(relative)
        for grant in self.grants:
            if covers(grant, relative) and (has_credential_name(grant) or path_parts(grant) == parts):
                return True
        return False

    def _is_credential_link(self, requested: str, relative: str) -> bool:
        """Return whether a link with the name of credentials was asked for, and no grant names it or its target."""
        if requested == relative or not is_credential_path(self._root, requested):
            return False
        return not (self._is_named_by_a_grant(requested) or self._is_named_by_a_grant(relative))

    def _leads_to_a_grant(self, relative: str) -> bool:
        return any(leads_to(relative, grant) for grant in self.grants) and os.path.isdir(self.absolute(relative))

    def _can_descend(self, path: str, real: str) -> bool:
        return not (self.folder / path).is_symlink() and os.access(real, os.R_OK | os.X_OK)

    def _follow_links(self, parts: list[str]) -> str:
        if not parts:
            return str(self.folder)
        parent = self._real_folder("/".join((self._root, *parts[:-1])))
        if not parent:
            return ""
        path = os.path.join(parent, parts[-1])
        if os.path.islink(path):
            return _real_path(path)
        return path


def _is_in_git_folder(path: str) -> bool:
    return "/.git/" in casefold_path(f"/{path}/")


def _real_path(path: str) -> str:
    """Return the real path, or an empty string at a loop of links."""
    real = os.path.realpath(path)
    # At a loop, `realpath` gives up and leaves later links unfollowed.
    if os.path.realpath(real) != real:
        return ""
    return real
