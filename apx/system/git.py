"""Asking git, without ever prompting or taking a lock that the owner's own git would trip over.

No call runs a program that the repository's settings name as a hook, a file monitor, a filter or a signature check.
"""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from apx.errors import ApxError
from apx.system.git_files import operation_in_progress

# An older git ignores the variables that turn a repository's filters off.
_MIN_VERSION = (2, 31)
_SAFE_OPTIONS = (
    "--no-optional-locks",
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.fsmonitor="),
    *("-c", "log.showSignature=false"),
    # A submodule has settings of its own.
    *("-c", "submodule.recurse=false"),
    *("-c", "fetch.recurseSubmodules=false"),
)
# As apx uses them, these never pass a file through a filter, so the filters need not be looked up first.
_COMMANDS_WITHOUT_FILTERS = (
    *("branch", "check-ignore", "clone", "config", "fetch", "for-each-ref", "init", "log", "ls-files", "ls-remote"),
    *("ls-tree", "rev-list", "rev-parse"),
)
# Inside a hook, git exports these, and they would point every command at that one repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
# apx reads git's messages, so they must be in English.
_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "LANGUAGE": "C", "LC_ALL": "C"}
_NOT_INSTALLED = "git is not installed, or is not on PATH."


class GitError(ApxError):
    pass


@dataclass(frozen=True)
class Checkout:
    """The status of a folder's repository."""

    identity: str
    """The identity is the same for this folder in every worktree of the repository."""
    branch: str | None
    """The branch is None when HEAD is detached."""
    revision: str | None
    """The revision is None before the first commit."""
    operation_in_progress: str | None
    """This names what git is in the middle of, such as `a merge`."""
    index: str = field(compare=False)

    @property
    def position(self) -> str:
        """The branch, or the commit when there is none."""
        return self.branch or (self.revision or "")[:7]


def git(folder: Path, *arguments: str, timeout: float | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run git in a folder, and return what it prints, less the last newline."""
    require_supported_git()
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)
    command = _command_name(arguments)
    settings: dict[str, str] = {}
    if command not in _COMMANDS_WITHOUT_FILTERS or "--modified" in arguments:
        settings = _filters_off(folder, arguments[: arguments.index(command)])
    try:
        process = subprocess.Popen(
            ["git", *_SAFE_OPTIONS, "-C", str(folder.absolute()), *arguments],
            cwd=os.sep,
            env={**os.environ, **_ENVIRONMENT, **_as_variables(settings), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Without a controlling terminal, ssh cannot ask for a passphrase either.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise GitError(_NOT_INSTALLED) from None
    with process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise GitError(f"git: {command} got no answer in {timeout:.0f} seconds.") from None
        finally:
            # In a session of its own, git does not hear Ctrl-C.
            process.terminate()
    if process.returncode:
        reason = _failure_reason(command, errors.decode(errors="replace"))
        raise GitError(f"git: {reason}")
    return os.fsdecode(output).removesuffix("\n")


def require_supported_git() -> None:
    """Refuse a git that is missing or too old. One that has passed is not asked again."""
    _check_version(os.environ.get("PATH"))


@cache
def _check_version(search_path: str | None) -> None:
    program = shutil.which("git", path=search_path)
    if program is None:
        raise GitError(_NOT_INSTALLED)
    answer = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True)
    found = re.search(rb"git version (\d+)\.(\d+)", answer.stdout)
    if found is None:
        raise GitError(f"git does not start. Run `{program} --version` to see why.")
    version = int(found[1]), int(found[2])
    if version < _MIN_VERSION:
        raise GitError(
            f"apx needs git {_MIN_VERSION[0]}.{_MIN_VERSION[1]} or later, and {program} is {version[0]}.{version[1]}. "
            "Install a newer git."
        )


def _command_name(arguments: Sequence[str]) -> str:
    """Find the subcommand, which follows git's own options."""
    for previous, argument in zip(("", *arguments), arguments, strict=False):
        if previous != "-c" and not argument.startswith("-"):
            return argument
    return arguments[0]


def _filters_off(folder: Path, options: Sequence[str]) -> dict[str, str]:
    """Return settings that undo the filters that a repository defines. The owner's global ones, such as LFS, stay."""
    fields = git(folder, *options, "config", "--list", "--show-scope", "--name-only", "-z").split("\0")
    settings: dict[str, str] = {}
    for scope, key in zip(fields[::2], fields[1::2], strict=False):
        if key.startswith("filter.") and scope not in ("system", "global"):
            driver = key.rpartition(".")[0]
            settings |= {f"{driver}.{name}": "" for name in ("clean", "smudge", "process")}
            settings[f"{driver}.required"] = "false"
    return settings


def _as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Put settings after any that the environment has. Unlike `-c`, this can carry a name that has `=` in it."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return variables


def _failure_reason(command: str, stderr: str) -> str:
    """Return git's first error on one line, with the remedy that it prints below."""
    stderr = without_password(stderr).strip()
    errors = re.split(r"^(?:fatal: |(?=error: ))", stderr, flags=re.MULTILINE)[1:]
    if errors:
        return " ".join(errors[0].split())
    return stderr.partition("\n")[0] or f"{command} failed"


def without_password(text: str) -> str:
    """Strip the user and password, either of which may be a token, from the web URLs in a text."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1", text)


def is_in_repository(folder: Path) -> bool:
    return any(os.path.exists(f"{place}/.git") for place in (folder, *folder.parents))


def is_ignored(folder: Path, relative: str) -> bool:
    """Return whether a rule of the folder's repository ignores a path in it. If git cannot tell, none does."""
    try:
        return bool(git(folder, "check-ignore", "--", f"./{relative}"))
    except GitError:
        return False


def inspect_checkout(folder: Path) -> Checkout | None:
    """Return the status of a folder's repository, or None outside one."""
    if not folder.is_dir() or not is_in_repository(folder):
        return None
    git_dir, common_dir, top = git(
        folder, "rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-toplevel"
    ).split("\n")
    # Git writes the files, drops its lock, and only then moves HEAD: so the lock is checked first.
    operation = _current_operation(folder, git_dir)
    identity = f"{(folder / common_dir).resolve()}:{os.path.relpath(folder.resolve(), top)}"
    try:
        revision, head = git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    except GitError:
        return Checkout(identity, git(folder, "branch", "--show-current"), None, operation, f"{git_dir}/index")
    branch = None if head == "HEAD" else head.removeprefix("refs/heads/")
    return Checkout(identity, branch, revision, operation, f"{git_dir}/index")


def _current_operation(folder: Path, git_dir: str) -> str | None:
    operation = operation_in_progress(git_dir)
    if operation:
        return operation
    if git(folder, "ls-files", "--unmerged"):
        return "resolving a conflict"
    return None


def revision_of(folder: Path) -> tuple[str | None, bool]:
    """Return the commit, and whether the folder differs from it. This is only for the record, so errors give None."""
    if not is_in_repository(folder):
        return None, False
    # Looking inside a submodule would run that repository's filters.
    options = "--porcelain=v2", "--branch", "--no-ahead-behind", "--ignore-submodules=dirty"
    try:
        lines = git(folder, "status", *options, "--", ".").splitlines()
    except GitError:
        return None, False
    revision = lines[0].removeprefix("# branch.oid ")
    is_dirty = not lines[-1].startswith("#")
    if revision == "(initial)":
        return None, is_dirty
    return revision, is_dirty
