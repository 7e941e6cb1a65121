"""Profiles for macOS's `sandbox-exec`."""

import json
from collections.abc import Iterable
from pathlib import Path

from apx.sandbox.policy import Policy

PROGRAM = "/usr/bin/sandbox-exec"

# Programs need much of macOS in ways that change with each release, so the profile allows by default and then denies.
_BASE = """(version 1)
(allow default)
(deny file-read-data file-read-xattr file-write* file-link)
(allow file-read-data (literal "/"))
(deny signal process-info* mach-task-name)
(allow signal process-info* (target same-sandbox))
(deny appleevent-send lsopen job-creation)
(deny mach-lookup (global-name "com.apple.coreservices.launchservicesd" "com.apple.pasteboard.1"))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))"""
_READ = "file-read-data file-read-xattr"


def profile(policy: Policy) -> str:
    """Write a policy as a profile. The last rule that matches decides, so longer paths come later."""
    writable = subpaths(policy.write)
    rules = [_BASE, *_by_length(_READ, policy.read, policy.unreadable)]
    rules += _by_length("file-write*", policy.write, policy.unwritable)
    if writable:
        rules.append(f"(deny file-write-mode {writable})")
        rules.append(f"(deny file-write-create (require-all (vnode-type SYMLINK) (require-any {writable})))")
    for folder in policy.own:
        rules.append(f"(allow {_READ} file-write* file-link (subpath {quoted(folder)}))")
    return "\n".join(rules)


def quoted(path: str | Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def _by_length(operations: str, allowed: Iterable[str], denied: Iterable[str]) -> list[str]:
    verdicts = dict.fromkeys(denied, "deny") | dict.fromkeys(allowed, "allow")
    return [f"({verdicts[path]} {operations} (subpath {quoted(path)}))" for path in sorted(verdicts, key=len)]


def subpaths(paths: Iterable[str]) -> str:
    return " ".join(f"(subpath {quoted(path)})" for path in paths)
