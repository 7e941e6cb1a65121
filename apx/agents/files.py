"""Reading the files that instruct an agent."""

from pathlib import Path

from apx.errors import ApxError
from apx.spec.limits import MAX_FILE_SIZE
from apx.system.files import read_at_most
from apx.system.home import Home


def private_paths(home: Home) -> list[str]:
    """Return the real paths of the state folder and the config, which no agent may see."""
    return [str(home.state.resolve()), str(home.config_file.resolve())]


class ApxPrivatePaths:
    """Tells whether a real path is among apx's private ones or inside one, in any letter case."""

    def __init__(self, home: Home) -> None:
        self._prefixes = tuple(f"{path}/".casefold() for path in private_paths(home))

    def __contains__(self, real: str | Path) -> bool:
        return f"{real}/".casefold().startswith(self._prefixes)


def read_instructions(home: Home, path: Path) -> str | None:
    """Return the text of an instruction file, or None if there is no such file.

    A link may lead to shared markdown, but cannot put any other file in a prompt.
    """
    if not path.is_file():
        return None
    real = path.resolve()
    if real.suffix.lower() != ".md":
        raise ApxError(f"{path} is a link to something other than a `.md` file. Replace it with the text itself.")
    if real in ApxPrivatePaths(home) and not path.is_relative_to(home.state):
        raise ApxError(f"{path} is a link into apx's own files. Replace it with the text itself.")
    try:
        content = read_at_most(real, MAX_FILE_SIZE)
    except OSError as error:
        raise ApxError(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_FILE_SIZE:
        raise ApxError(f"{path} is too large: the limit is {MAX_FILE_SIZE // 1024} KiB.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ApxError(f"{path} is not UTF-8 text: save the file as UTF-8.") from None
