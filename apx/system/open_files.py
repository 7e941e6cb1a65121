"""Whether a file is open for writing, where the system can tell."""

import contextlib
import fcntl
import os
import signal
from collections.abc import Container
from pathlib import Path

_MOUNTS = Path("/proc/self/mountinfo")
_LOCAL_FILE_SYSTEMS = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "overlay", "tmpfs", "ecryptfs"),
    *("vfat", "exfat", "ntfs", "ntfs3", "fuseblk"),
}


def shared_devices() -> set[int]:
    """Return the devices that may be written to from outside this kernel, as a network share or a host's folder is."""
    devices = set()
    with contextlib.suppress(OSError):
        for line in _MOUNTS.read_text(errors="replace").split("\n")[:-1]:
            mount, _, file_system = line.partition(" - ")
            if file_system.split()[0] not in _LOCAL_FILE_SYSTEMS:
                major, minor = mount.split()[2].split(":")
                devices.add(os.makedev(int(major), int(minor)))
    return devices


def is_open_for_writing(path: str, shared: Container[int]) -> bool | None:
    """Ask for a read lease, which Linux refuses while a file has a writer. `shared` is from `shared_devices`.

    Return None where that proves nothing: on another system, on a share, or for another user's file.
    """
    if not hasattr(fcntl, "F_SETLEASE"):
        return None
    try:
        if os.stat(path).st_dev in shared:
            return None
        with open(path, "rb", buffering=0) as file:
            # If a writer comes during the lease, the default signal would end this process. This one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False
