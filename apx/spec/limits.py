"""Sizes past which input is refused."""

LARGEST_FILE = 256 * 1024
DEEPEST_NESTING = 20
MOST_ROUTINES = 50_000
