"""The machine: folders, secrets, child processes, git, and how apx's processes find each other."""
