"""The files that `apx init` writes."""

from pathlib import Path

from apx.reconcile import edit_routines
from apx.reconcile.loader import ROUTINES, routine_files
from apx.reconcile.record import Via
from apx.system.files import write_atomically
from apx.system.home import HOME_PROJECT
from apx.workspace import Workspace

_SECRETARY_FOLDER = Path(__file__).with_name("secretary")
SECRETARY_ROUTINES = ("open-the-day", "close-the-day", "watch", "team-updates")

_NEED_A_MODEL = ("open-the-day.yaml", "close-the-day.yaml")
OFF_WITHOUT_MODEL = (
    "Opening and closing the day are off until there is a model. Add one with `apx setup`, and then turn them on."
)

_EXAMPLE = """\
# A routine is one file, and its id is the file's name. Try this one with:
#   apx apply && apx routines run hello
name: Hello
schedule: manual    # or: weekdays at 09:00, every 2h, once at 2030-03-01 09:00, "30 8 * * 1-5"
pre: date
action: message     # or `agent`, with a `prompt` in place of the `text`
text: "Hello from apx. It is {{pre_output}}."
"""


def write_example(folder: Path) -> Path | None:
    """Write an example routine and return its path, or None if the folder has routines already."""
    if routine_files(folder):
        return None
    path = folder / ROUTINES / "hello.yaml"
    write_atomically(path, _EXAMPLE.encode())
    return path


def add_secretary(workspace: Workspace) -> list[Path]:
    """Write and apply the secretary's routines that Home lacks. Those that would fail for want of a model are off."""
    home = workspace.project(HOME_PROJECT)
    present = routine_files(home.folder)
    missing = [f"{routine_id}.yaml" for routine_id in SECRETARY_ROUTINES if routine_id not in present]
    for name in missing:
        content = (_SECRETARY_FOLDER / name).read_bytes()
        if name in _NEED_A_MODEL and not workspace.config.models:
            content += b"enabled: false\n"
        file = edit_routines.RoutineFile(f"{ROUTINES}/{name}", content)
        edit_routines.add_file(workspace, home, file, via=Via.COMMAND)
    return [home.folder / ROUTINES / name for name in missing]
