"""Reading an extension from its source: a folder, or a git URL."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from apx.errors import ApxError, UsageError
from apx.extensions import fingerprint
from apx.extensions.package import Package, read_package
from apx.spec.manifest import MANIFEST
from apx.system.git import git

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
