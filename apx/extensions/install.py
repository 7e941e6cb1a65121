"""Installing an extension from a folder or a git URL, and removing one."""

import contextlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from apx.errors import ApxError, UsageError
from apx.extensions import alerts, copies, fingerprint, in_project, integrity
from apx.extensions.package import Package, read_package
from apx.extensions.paths import ExtensionPaths
from apx.ledger import extensions, projects, templates
from apx.ledger.extensions import InstalledExtension
from apx.spec.manifest import MANIFEST
from apx.system.git import git
from apx.workspace import Workspace

_PROTOCOLS = ("https", "http", "ssh", "git", "file")
_URL = re.compile(rf"(?:{'|'.join(_PROTOCOLS)})://[^-\s].*|\w[\w.-]*@\w[\w.-]*:(?![-:]).+")
_CLONE_TIMEOUT = 300.0
_LS_TREE_TIMEOUT = 10.0
_SAFE_GIT_CONFIG = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.symlinks=true", "submodule.recurse=false"),
    *("protocol.allow=never", "protocol.ext.allow=never", *(f"protocol.{name}.allow=always" for name in _PROTOCOLS)),
)
# No filter runs and no line ending is converted, so the files are the same on every machine.
_NO_CONVERSION_ATTRIBUTES = "* -filter -text -eol -ident -working-tree-encoding\n"
_SUBMODULE_MODE = "160000"


def parse_source(location: str) -> str:
    """Turn what the user typed into a source as it is stored: a URL, or the absolute path of a folder."""
    location = location.strip()
    if re.match(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", location):
        raise UsageError("This URL holds a login, which apx would have to keep. Use ssh, or git's credential helper.")
    if _URL.fullmatch(location):
        return location
    path = Path(os.path.expanduser(location)).absolute()
    if path.name == MANIFEST:
        path = path.parent
    folder = path.resolve()
    if (folder / MANIFEST).exists():
        return str(folder)
    if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
        return folder.as_uri()
    if folder.is_dir():
        raise ApxError(f"{location} is not an extension: it has no {MANIFEST}.")
    raise ApxError(f"{location} is neither a folder nor a git URL like https://… or git@host:path.")


@contextlib.contextmanager
def open_source(source: str) -> Iterator[Package]:
    """Yield a source's package. A checkout lasts only as long as the `with`. `URL#NAME` names a branch or a tag."""
    if source.startswith("/"):
        yield read_package(Path(source), source)
        return
    with tempfile.TemporaryDirectory(prefix="apx-") as scratch:
        folder = Path(scratch) / "checkout"
        _check_out(source, folder)
        if not (folder / MANIFEST).exists():
            raise ApxError(f"{source} is not an extension: it has no {MANIFEST} at its top.")
        yield read_package(folder, source)


def _check_out(source: str, folder: Path) -> None:
    url, _, branch = source.partition("#")
    settings = [argument for setting in _SAFE_GIT_CONFIG for argument in ("-c", setting)]
    options = ["--quiet", "--depth=1", "--no-checkout", "--template="]
    if branch:
        options.append(f"--branch={branch}")
    git(folder.parent, *settings, "clone", *options, "--", url, folder.name, timeout=_CLONE_TIMEOUT)
    _require_copyable(git(folder, "ls-tree", "-r", "-l", "-z", "HEAD", timeout=_LS_TREE_TIMEOUT))
    (folder / ".git" / "info").mkdir(exist_ok=True)
    (folder / ".git" / "info" / "attributes").write_text(_NO_CONVERSION_ATTRIBUTES)
    git(folder, *settings, "read-tree", "--reset", "-u", "HEAD", timeout=_CLONE_TIMEOUT)


def _require_copyable(listing: str) -> None:
    """Refuse submodules and oversized trees before checkout, since a small repository can unpack into a huge tree."""
    total = 0
    for count, entry in enumerate(re.finditer(r"(\d+) \w+ \w+ +(\S+)\t([^\0]+)", listing), 1):
        mode, size, path = entry.groups()
        if mode == _SUBMODULE_MODE:
            raise ApxError(
                f"{fingerprint.format_paths([path])} is a submodule, which apx does not fetch. Install from a clone."
            )
        total += int(size)
        fingerprint.require_within_limits(count, total, path)


def inspect(location: str) -> Package:
    """Read the package at a folder or a git URL without installing it."""
    with open_source(parse_source(location)) as package:
        return package


def install(
    workspace: Workspace, location: str, *, reviewed: str | None = None, moved: bool = False
) -> tuple[InstalledExtension, Package]:
    """Install from a folder or a git URL. The caller must show the package to the owner.

    If `reviewed` is given, a source with another fingerprint is refused. `moved` is the owner's word that this is the
    installed extension of that id, at a new source.
    """
    source = parse_source(location)
    with open_source(source) as package:
        if reviewed not in (None, package.fingerprint):
            raise ApxError(f"{source} has changed since you reviewed it. Review it again.")
        if not moved:
            _require_nothing_to_inherit(workspace, package.manifest.id, source)
        return _install_copy(workspace, None, package, source), package


def reread(workspace: Workspace, extension: InstalledExtension) -> tuple[InstalledExtension, Package]:
    """Install an extension again from its source. The caller must show the package to the owner."""
    if extension.project_key is not None:
        package = in_project.read(projects.by_key(workspace.ledger, extension.project_key).folder, extension.id)
        if package.fingerprint != extension.applied:
            raise ApxError(f"{extension.address} has changes that are not applied. See `apx diff`, then `apx apply`.")
        return _install_copy(workspace, extension.project_key, package, extension.source), package
    with open_source(parse_source(extension.source)) as package:
        if package.manifest.id != extension.id:
            raise ApxError(
                f"{extension.source} now holds `{package.manifest.id}`. Use `apx extensions install` for it."
            )
        return _install_copy(workspace, None, package, extension.source), package


def remove(workspace: Workspace, extension: InstalledExtension) -> None:
    """Delete an extension, with its secrets, data and logs."""
    if extension.project and not extension.removed:
        raise ApxError(
            f"{extension.address} is part of its project: delete {extension.source} there and run `apx apply`.\n"
            f"To stop it now: apx extensions off {extension.address}"
        )
    paths = ExtensionPaths.of(workspace, extension)
    # The secrets go before the row, so that a crash cannot leave them to the next extension with this id.
    extensions.turn_off(workspace.ledger, extension.key)
    for folder in (paths.secrets.folder, paths.root):
        if folder.exists():
            shutil.rmtree(folder)
    with workspace.ledger.transaction():
        alerts.clear_problems(workspace, extension)
        templates.keep(workspace.ledger, extension.key)
        extensions.delete(workspace.ledger, extension.key)


def _require_nothing_to_inherit(workspace: Workspace, extension_id: str, source: str) -> None:
    """Keep an extension's secrets and data from one that only shares its id. Another branch is the same source."""
    previous = extensions.get(workspace.ledger, None, extension_id)
    if previous is None or previous.source.partition("#")[0] == source.partition("#")[0]:
        return
    paths = ExtensionPaths.of(workspace, previous)
    if paths.secrets.names() or any(paths.data.glob("*")) or any(paths.homes.glob("*/*")):
        raise ApxError(
            f"`{extension_id}` is installed from {previous.source}, and has secrets or data that this one would get.\n"
            f"To delete them first: apx extensions rm {extension_id}\n"
            f"If it is the same extension, in a new place: apx extensions install --moved {shlex.quote(source)}"
        )


def _install_copy(workspace: Workspace, project_key: int | None, package: Package, source: str) -> InstalledExtension:
    installed = copies.install(workspace, project_key, package, source, shown=True)
    copies.prune(workspace, project_key, installed.id)
    if installed.is_on:
        # Hashing the new copy now spares the next run from doing it.
        integrity.check(workspace, installed)
    return installed
