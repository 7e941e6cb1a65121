"""Finding the files under `attach` that a run wrote."""

import glob
import os
import stat
from dataclasses import replace

from apx.errors import ApxError
from apx.ledger.runs import Outcome
from apx.notices.format.parts import File
from apx.runs.context import RunContext
from apx.runs.results import Result
from apx.spec.actions import ACTIONS
from apx.system.files import read_at_most
from apx.system.text import as_line, replace_surrogates
from apx.system.threads import in_thread
from apx.workspace import Workspace

MAX_FILES = 10
MAX_TOTAL_BYTES = 20 * 2**20

Snapshot = dict[str, tuple[int, ...]]


async def take_snapshot(run: RunContext) -> Snapshot:
    """Note the state of each file under `attach`, by its path in the project."""
    if not run.spec.attach:
        return {}
    return await in_thread(lambda: _snapshot(run))


async def with_attachments(run: RunContext, before: Snapshot, result: Result) -> Result:
    """Add to a notice the files that have changed since `before`, and a line for each that cannot go."""
    if not run.spec.attach or result.outcome is not Outcome.NOTIFIED:
        return result
    files, problems = await run.workspace.in_thread(lambda workspace: _collect(workspace, run, before))
    lines = [f"(Not attached: {as_line(problem)})" for problem in problems]
    return replace(result, output="\n\n".join([result.output, *lines]), files=tuple(files))


def _snapshot(run: RunContext) -> Snapshot:
    found: Snapshot = {}
    for pattern in run.spec.attach:
        if pattern.endswith("/"):
            pattern += "*"
        for path in glob.glob(pattern, root_dir=run.project.folder, recursive=True):
            try:
                status = os.stat(run.project.folder / path)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                found[os.path.normpath(path)] = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
    return found


def _collect(workspace: Workspace, run: RunContext, before: Snapshot) -> tuple[list[File], list[str]]:
    from apx.agents.permissions import read_policy

    written = sorted(path for path, state in _snapshot(run).items() if before.get(path) != state)
    policy = read_policy(workspace, run.project.folder, _grants(run))
    files: dict[str, File] = {}
    problems = []
    room = MAX_TOTAL_BYTES
    for path in written[:MAX_FILES]:
        try:
            content = read_at_most(policy.resolve_readable(path), room)
        except (ApxError, OSError) as error:
            problems.append(str(error).removeprefix("Refused: "))
            continue
        if len(content) > room:
            problems.append(f"`{path}` is too large. A notice's files may come to {MAX_TOTAL_BYTES // 2**20} MiB.")
        elif not content:
            problems.append(f"`{path}` is empty.")
        else:
            room -= len(content)
            name = _file_name(run, path, files)
            redacted = run.redact(content.decode(errors="surrogateescape"))
            files[name] = File(name, redacted.encode(errors="surrogateescape"))
    if len(written) > MAX_FILES:
        problems.append(f"{len(written) - MAX_FILES:,} more. A notice may have {MAX_FILES} files.")
    return list(files.values()), problems


def _file_name(run: RunContext, path: str, taken: dict[str, File]) -> str:
    name = as_line(replace_surrogates(run.redact(os.path.basename(path))))
    if name in taken:
        return f"{len(taken) + 1}-{name}"
    return name


def _grants(run: RunContext) -> list[str]:
    """Return `tools.read`. A routine with no agent cannot have that key, and may read the folders that it names."""
    from apx.agents.permissions.credentials import has_credential_name

    if ACTIONS[run.spec.action].uses_model:
        return list(run.spec.tools.read)
    folders = [os.path.dirname(pattern) for pattern in run.spec.attach]
    return [f"{folder}/" for folder in folders if folder not in ("", ".") and not has_credential_name(folder)]
