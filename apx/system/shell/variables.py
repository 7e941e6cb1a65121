"""Telling whether a shell command may read one of apx's environment variables. It errs towards yes."""

import re
import shutil
from collections.abc import Mapping
from os.path import normpath

from apx.system.shell.programs import INTERPRETER, read_at_any_depth

# What the system's packages install knows nothing of apx.
_SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_BUILT_INS = {"cd", "exit", "set", "export", "read", "for", "done", "fi", "}", ":", "[[", "wait"}
_HANDS_ON_ENVIRONMENT = re.compile(r"\b(env|printenv|envsubst|environ|compose)\b|\$\{!", re.IGNORECASE)
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_SHELL_SHEBANG = re.compile(r"#!.*\b(ba|da|z)?sh\b")


def may_read(variable: str, command: str, scripts: Mapping[str, str]) -> bool:
    """Return False only if the command runs nothing but system programs and those of `scripts` that do likewise.

    `scripts` has the text of each script that the command names, by its path.
    """
    if not all(map(_SHELL_SHEBANG.match, scripts.values())):
        return True
    for text in (command, *scripts.values()):
        code = _COMMENT_LINE.sub("", text)
        if variable in code or _HANDS_ON_ENVIRONMENT.search(code):
            return True
        programs, _ = read_at_any_depth(code)
        if not all(normpath(program) in scripts or _is_system_program(program) for program in programs):
            return True
    return False


def _is_system_program(program: str) -> bool:
    if program in _BUILT_INS:
        return True
    if "/" in program or INTERPRETER.fullmatch(program):
        return False
    return shutil.which(program, path=_SYSTEM_PATH) is not None
