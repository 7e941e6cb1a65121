"""Sizes past which input is refused."""

MAX_FILE_SIZE = 256 * 1024
MAX_NESTING = 20
MAX_KEY_LENGTH = 200
# Linux cannot start a command of twice this length.
MAX_COMMAND_SIZE = 64 * 1024
MAX_PROBLEMS = 100
MAX_ROUTINES = 50_000
