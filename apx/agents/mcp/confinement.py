"""What one local server may read and write in one run, as a policy for the sandbox."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from apx.agents.files import private_paths
from apx.agents.permissions import ReadPolicy, WritePolicy, is_script, readable_paths, readable_paths_in
from apx.agents.permissions.paths import is_within
from apx.ledger.projects import Project
from apx.sandbox import installations, system_paths
from apx.sandbox.policy import Policy
from apx.spec.launch import LocalLaunch, ServerAccess
from apx.system.environment import allowed_environment
from apx.system.home import Home

_CERTIFICATE_VARIABLE = re.compile(r"SSL_CERT_|.*_CA_|.*_CAINFO")
_PACKAGE_FILES = ("package.json", "pyproject.toml")
_NEVER_WRITTEN = (".apc", ".git")
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


@dataclass(frozen=True)
class Confinement:
    """One server's place in one run. Its methods block, so call them in a thread."""

    launch: LocalLaunch
    access: ServerAccess
    reading: ReadPolicy
    writing: WritePolicy
    home: Path
    temporary: Path

    def environment(self) -> dict[str, str]:
        """Return the server's variables, in which its own folders stand for the owner's."""
        inherited = {name: value for name, value in allowed_environment().items() if not name.startswith("XDG_")}
        # Without this, Python would look for what `pip install --user` installed in the server's home.
        user_packages = str(Path.home() / ".local")
        own = {"HOME": str(self.home), "TMPDIR": str(self.temporary), "PYTHONUSERBASE": user_packages}
        if self.access.reads_project:
            own["APX_PROJECT_DIR"] = str(self.reading.folder)
        return inherited | own | dict(self.launch.env)

    def policy(self, granted_reads: Iterable[str], granted_writes: Iterable[str]) -> Policy:
        """Build the policy, and make the server's folders. The routine's grants are given as real paths."""
        own = [str(self.home), str(self.temporary), *self.access.own]
        for folder in own:
            os.makedirs(folder, mode=0o700, exist_ok=True)
        extra_reads = [path for path in map(os.path.realpath, self.access.read) if not self.is_apxs_own(path)]
        extra_writes = self._extra_writes()
        system = system_paths.readable()
        named = self._readable_in(self._named_paths())
        programs = self._readable_in(self._programs(system), use_gitignore=False)

        read = set(system).union(*named.values(), *programs.values())
        listable = [*named, *programs, *extra_reads, *extra_writes]
        if self.access.reads_project:
            read.update(granted_reads)
            listable.append(str(self.reading.folder))
        if self.access.extension:
            read.add(os.path.realpath(self.launch.folder))
        for path in [*extra_reads, *extra_writes]:
            read.update(self._granted_by_name(path))

        private = private_paths(self.reading.home)
        # These may lie inside the system, as a project in /usr/src/app does.
        apart = [str(self.reading.folder), str(Path.home().resolve()), *private]
        return Policy(
            read=tuple(read),
            unreadable=(*system_paths.unreadable(), *apart),
            listable=tuple(listable),
            write=(*system_paths.WRITABLE, *granted_writes, *extra_writes),
            unwritable=(*private, *_never_written_under(extra_writes)),
            own=tuple(map(os.path.realpath, own)),
        )

    def _readable_in(self, paths: Iterable[str], *, use_gitignore: bool = True) -> dict[str, list[str]]:
        """Map each path that the read policy does not hide to the parts of it that may be read."""
        parts = {path: readable_paths_in(self.reading, path, use_gitignore=use_gitignore) for path in paths}
        return {path: readable for path, readable in parts.items() if readable}

    def _programs(self, system: list[str]) -> Iterator[str]:
        """Yield the real paths of the server's command, the programs on PATH, and the owner's certificates."""
        inherited = allowed_environment()
        # An extension must not widen its own sandbox, so only apx's PATH counts for it.
        variables = inherited if self.access.extension else self.environment()
        search_path = variables.get("PATH", os.defpath)
        folders = [
            folder
            for folder in search_path.split(os.pathsep)
            if os.path.isabs(folder) and not _is_within_any(os.path.realpath(folder), system)
        ]
        paths = installations.of_search_path(folders)
        paths |= installations.of_command(self.launch.command, self.launch.folder, search_path)
        if not self.access.extension:
            # A wrapper such as `env` or `sh -c` is given the real program as an argument.
            for program in filter(os.path.isabs, self.launch.args):
                paths |= installations.of_command(program, self.launch.folder, search_path)
        paths |= {os.path.realpath(value) for name, value in inherited.items() if _CERTIFICATE_VARIABLE.match(name)}
        covered = list(system)
        for path in sorted(paths, key=len):
            in_project = is_within(path, str(self.reading.folder))
            if _holds_the_owners_home(path) or path == str(self.reading.folder):
                continue
            if in_project or not _is_within_any(path, covered):
                covered.append(path)
                yield path

    def _named_paths(self) -> Iterator[str]:
        """Yield the real paths that a project's entry names, and that the project's own policy does not decide."""
        if self.access.extension:
            return
        values = [value for name, value in self.launch.env.items() if name != "PATH"]
        writable = [os.path.normpath(path) for path in self.access.write]
        found = set()
        for word in (self.launch.folder, self.launch.command, *self.launch.args, *values):
            text = os.path.expanduser(re.sub(r"^--?[\w-]+=", "", word))
            path = os.path.join(self.launch.folder, text)
            # Where the server may write, it could have left a link that leads anywhere.
            if text and os.path.exists(path) and not _is_within_any(os.path.normpath(path), writable):
                real = os.path.realpath(path)
                found |= {real, *_package_of(real)}
        for path in found - {str(self.reading.folder)}:
            if not (_holds_the_owners_home(path) or _is_within_any(path, _KERNEL_FOLDERS)):
                yield path

    def _granted_by_name(self, path: str) -> list[str]:
        """Return what a path in the entry's `sandbox` opens: itself, but for credentials that lie further in."""
        if ".git" in Path(path).parts:
            return [path, *_shared_git_folder(path)]
        if not os.path.isdir(path) or _is_within_any(path, _KERNEL_FOLDERS):
            return [path]
        inside = ReadPolicy(self.reading.home, Path(path), env_files=self.reading.env_files, use_gitignore=False)
        return readable_paths(inside, dependencies=True)

    def _extra_writes(self) -> list[str]:
        """Return the real paths of the entry's `sandbox.write`, after making those that are not there yet."""
        paths = []
        for written in self.access.write:
            path = Path(written).resolve()
            if self.is_never_written(str(path)):
                continue
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                if path.suffix and not written.endswith("/"):
                    path.touch()
                else:
                    path.mkdir()
            paths.append(str(path))
        return paths

    def is_never_written(self, path: str) -> bool:
        parts = path.removeprefix(str(self.reading.folder)).casefold().split("/")
        return self.is_apxs_own(path) or any(name in parts for name in _NEVER_WRITTEN)

    def is_apxs_own(self, path: str) -> bool:
        home = self.reading.home
        # A followed project is itself kept in the state folder.
        if self.reading.folder.is_relative_to(home.state.resolve()) and is_within(path, str(self.reading.folder)):
            return False
        return _is_within_any(path, private_paths(home))


def server_home(home: Home, project: Project, name: str, access: ServerAccess) -> Path:
    """Return the folder that is a server's HOME, and that lasts between runs."""
    if access.home:
        return Path(access.home)
    return home.state / "servers" / str(project.key) / quote(name, safe="").replace(".", "%2E")


def _package_of(path: str) -> list[str]:
    """Return the package that a script such as `weather/build/index.js` is in, and its folder, which git may ignore."""
    if not (os.path.isfile(path) and is_script(path)):
        return []
    for folder in Path(path).parents[:2]:
        if any((folder / name).exists() for name in _PACKAGE_FILES):
            return [str(folder), os.path.dirname(path)]
    return []


def _shared_git_folder(path: str) -> list[str]:
    """Return the repository that a linked worktree's `.git` file leads to."""
    if not (os.path.isfile(path) and os.path.basename(path) == ".git"):
        return []
    target = Path(path).parent / Path(path).read_text(errors="replace").removeprefix("gitdir:").strip()
    return [str(folder) for folder in target.resolve().parents if folder.name.endswith(".git")][:1]


def _never_written_under(roots: Iterable[str]) -> Iterator[str]:
    for root in roots:
        for parent, folders, files in os.walk(root):
            for name in _NEVER_WRITTEN:
                if name in folders or name in files:
                    yield os.path.join(parent, name)
                    yield os.path.realpath(os.path.join(parent, name))
            folders[:] = [name for name in folders if name not in _NEVER_WRITTEN]


def _holds_the_owners_home(path: str) -> bool:
    return is_within(str(Path.home().resolve()), path)


def _is_within_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)
