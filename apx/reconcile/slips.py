"""Things in a routine that are allowed, and are probably not what was meant."""

import re
from collections.abc import Iterator
from pathlib import Path

from apx.spec.routine import Routine
from apx.system.text import PLACEHOLDER, did_you_mean

_PLACEHOLDERS = ("pre_output", "last_success")
_OWN_SCRIPT = re.compile(r"\./[\w./-]+(?!\S)")


def slips(spec: Routine, folder: Path) -> Iterator[str]:
    """Yield a warning for each thing in a routine that is allowed, and is probably not what was meant."""
    used = PLACEHOLDER.findall(spec.prompt or spec.text or "")
    for name in dict.fromkeys(map(str.lower, used)):
        if name not in _PLACEHOLDERS:
            hint = did_you_mean(name, _PLACEHOLDERS)
            if hint:
                yield f"`{{{{{name}}}}}` is not filled in.{hint}"
        if name == "pre_output" and not (spec.pre or spec.webhook):
            yield "`{{pre_output}}` will be empty, since there is no `pre`."
    for command in spec.commands:
        if "pre_output" in PLACEHOLDER.findall(command):
            yield 'Nothing is filled in inside a command: use "$APX_PRE_OUTPUT".'
        script = _OWN_SCRIPT.match(command)
        if script and folder.is_dir() and not (folder / script[0]).exists():
            yield f"{script[0]} does not exist in the project."
    for name, value in spec.env.items():
        if re.search(r"^~/|\$\{?(PATH|HOME)\b", value):
            yield f"The value of {name} is not expanded by a shell: write it out in full."
