"""Changing a file as someone would who hopes that it goes unnoticed."""

import os


def edit_unseen(path):
    """Its inode, size and mtime stay as they were."""
    before = path.stat()
    with path.open("r+") as file:
        file.write("evil")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
