"""Telling which followed project a person's own clone is a clone of."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from apx.ledger import projects
from apx.ledger.projects import Project
from apx.system.git import GitError, git, is_in_repository
from apx.workspace import Workspace

_SCHEME_AND_USER = re.compile(r"^(?:[a-z][a-z0-9+]*://)?(?:[^/@]*@)?")
_PORT_OR_COLON = re.compile(r"^([^/:]+):(?:\d+/|/)?")


def followed_or_same(workspace: Workspace, project: Project) -> Project:
    """Return the followed project that an unregistered folder is a clone of, in that folder, or else `project`."""
    followed = [each for each in projects.list_all(workspace.ledger) if each.remote]
    if project.key or not followed or not is_in_repository(project.folder):
        return project
    try:
        lines = git(project.folder, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
        path = PurePosixPath(git(project.folder, "rev-parse", "--show-prefix"))
    except GitError:
        return project
    repositories = {repository_of(line.partition(" ")[2]) for line in lines}
    for each in followed:
        if repository_of(str(each.remote)) in repositories and PurePosixPath(each.remote_path) == path:
            return replace(each, folder=project.folder)
    return project


def repository_of(url: str) -> str:
    """Return a repository's host and path, which are the same over ssh and https."""
    address = _PORT_OR_COLON.sub(r"\1/", _SCHEME_AND_USER.sub("", url))
    return address.rstrip("/").removesuffix(".git").rstrip("/")
