"""Sizes past which input is refused."""

LARGEST_FILE = 256 * 1024
DEEPEST_NESTING = 20
LONGEST_KEY = 200
# Linux cannot start a command of twice this length.
LONGEST_COMMAND = 64 * 1024
MOST_PROBLEMS = 100
MOST_ROUTINES = 50_000
