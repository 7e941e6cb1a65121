"""Holding an edit to what the owner has approved: it reads nothing more, and sends nothing anywhere new."""

import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from apx.agents import profiles, skills
from apx.agents.llm.endpoints import resolve_model_name
from apx.agents.permissions import read_policy
from apx.errors import ApxError
from apx.ledger import projects
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.spec.routine import Routine, Tools
from apx.system import scripts
from apx.system.git import git
from apx.system.home import HOME_PROJECT
from apx.system.text import one_line
from apx.trust.checkout import require_trusted, why_foreign
from apx.workspace import Workspace

_GRANTS = ("read", "fetch")
_INPUT_KEYS = {"pre", "env", "feed", "page", "headers", "files"}


def approved_tools(edited: Tools, applied: Tools) -> tuple[Tools, list[str]]:
    """Return the tools without the grants to read or fetch that the edit adds, and name those grants."""
    kept = {}
    withheld = []
    for key in _GRANTS:
        old, new = getattr(applied, key), getattr(edited, key)
        kept[key] = tuple(grant for grant in new if grant in old)
        withheld += [f"`tools.{key}: [{grant}]`" for grant in new if grant not in old]
    return edited.model_copy(update=kept), withheld


def require_approved_input(
    project: Project, edited: AppliedRoutine, applied: AppliedRoutine | None, *, is_named: bool
) -> None:
    """Refuse a `pre` or a source that is not applied, unless the owner has named its file and it gets no secret."""
    spec = Routine.model_validate_json(edited.spec)
    if not spec.input_title or (applied and _input_settings(applied) == _input_settings(edited)):
        return
    secrets = spec.model_copy(update={"webhook": None, "env": spec.env if spec.pre else {}}).secrets
    if secrets:
        raise ApxError(
            f"This try would give `secret://{secrets[0]}` to a `pre`, script or address in a way that is not applied. "
            "Apply that part first, with `enabled: false` if it should not run yet."
        )
    if not is_named:
        raise ApxError(
            f"`{one_line(spec.input_title, 200)}` is not applied as it is now. To approve it this once, name the file: "
            f"apx routines try {shlex.quote(os.path.relpath(project.folder / edited.file))}"
        )


def pre_scripts(routine: AppliedRoutine, spec: Routine) -> set[tuple[str, str]]:
    """Return the path and the hash of each script that `pre` names."""
    return set(scripts.for_command(routine.scripts, spec.pre or "").hashes)


def model_in(workspace: Workspace, folder: Path, spec: Routine) -> str:
    """Return the name of the model that a routine asks, going by the agents in this folder."""
    label = spec.model or profiles.find(workspace.home, folder, spec.agent).model
    return resolve_model_name(workspace.config, label)


def approved_model(workspace: Workspace, project_key: int, applied: Routine) -> str:
    """Return the name of the model that the applied routine asks. An agent on someone else's branch has no say."""
    project = projects.by_key(workspace.ledger, project_key)
    if applied.model or not why_foreign(workspace, project):
        return model_in(workspace, project.folder, applied)
    with tempfile.TemporaryDirectory() as scratch:
        _copy_agents(project, Path(scratch))
        return model_in(workspace, Path(scratch), applied)


def is_same_service(workspace: Workspace, one: str, other: str) -> bool:
    first, second = workspace.config.models[one], workspace.config.models[other]
    return (first.provider, first.address) == (second.provider, second.address)


def require_approved_instructions(workspace: Workspace, project: Project, spec: Routine) -> None:
    """Refuse a checkout that no run may use, if a link in it would put a file in the prompt that no agent may read."""
    if not project.is_home and not profiles.is_defined_in(project.folder, spec.agent):
        home = projects.by_name(workspace.ledger, HOME_PROJECT)
        if home:
            require_trusted(workspace, home)
    is_registered = project.key and projects.by_key(workspace.ledger, project.key).folder == project.folder
    if is_registered and not why_foreign(workspace, project):
        return
    policy = read_policy(workspace, project.folder)
    for link in _instruction_links(project.folder):
        try:
            policy.resolve_readable(link)
        except ApxError:
            raise ApxError(
                f"{link} is a link to something that an agent may not read, and this checkout is not applied. "
                "Replace the link with the text itself, or apply the checkout first."
            ) from None


def _input_settings(routine: AppliedRoutine) -> object:
    spec = Routine.model_validate_json(routine.spec)
    return spec.model_dump(include=_INPUT_KEYS), pre_scripts(routine, spec)


def _copy_agents(project: Project, target: Path) -> None:
    """Write the agents of the project's own branch into a folder."""
    (target / profiles.FOLDER).mkdir(parents=True)
    branch = str(project.branch)
    paths = git(project.folder, "ls-tree", "-z", "--name-only", branch, f"{profiles.FOLDER}/")
    for path in paths.split("\0"):
        if path.lower().endswith(".md"):
            (target / path).write_text(git(project.folder, "cat-file", "blob", f"{branch}:./{path}"))


def _instruction_links(folder: Path) -> Iterator[str]:
    """Yield each link among the files that instruct an agent, before looking behind it."""
    waiting = [folder / "AGENTS.md", folder / profiles.FOLDER, folder / skills.FOLDER]
    seen = set()
    while waiting:
        path = waiting.pop()
        if path.is_symlink() or path.parent.is_symlink():
            yield str(path.relative_to(folder))
        real = os.path.realpath(path)
        if os.path.isdir(real) and real not in seen:
            seen.add(real)
            waiting += path.iterdir()
