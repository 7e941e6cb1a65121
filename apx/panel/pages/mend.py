"""The page that edits an invalid routine file as text."""

from apx.errors import InvalidFileError
from apx.panel.request import ActionResult, FieldError, PageRequest, action, page
from apx.panel.templating import sanitize_text, url
from apx.reconcile import mend
from apx.reconcile.edit_routines import RoutineFile
from apx.spec.documents import decode
from apx.system.secrets import REDACTED


def form(request: PageRequest) -> str:
    project = request.workspace.project(request.path["project"])
    file = mend.open_file(project, request.path["name"])
    problems = []
    try:
        mend.check_text(request.workspace, file)
    except InvalidFileError as error:
        problems = error.problems
    return request.render_page(
        "mend.html",
        project=project,
        name=request.path["name"],
        file=file,
        problems=problems,
        text=decode(file.content, file.path),
    )


def save(request: PageRequest) -> ActionResult:
    project = request.workspace.project(request.path["project"])
    file = mend.open_file(project, request.path["name"])
    text = _unmask(request, file, request.field("text"))
    try:
        mend.replace_text(request.workspace, project, request.path["name"], text, version=request.field("version"))
    except InvalidFileError as error:
        lines = [f"Line {problem.line}: {problem.message}" for problem in error.problems]
        raise FieldError("text", "\n".join(lines)) from None
    return ActionResult(f"Saved {file.path}.", url("routines", project.name))


def _unmask(request: PageRequest, file: RoutineFile, text: str) -> str:
    """Put back the lines that the page had to mask, and refuse a mask that would be saved in place of a secret."""
    original = decode(file.content, file.path).replace("\r\n", "\n")
    if sanitize_text(original, request.redactor) == original:
        return text
    originals: dict[str, set[str]] = {}
    for line in original.split("\n"):
        originals.setdefault(sanitize_text(line, request.redactor), set()).add(line)
    lines: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        candidates = originals.get(line, set())
        if len(candidates) == 1:
            lines.extend(candidates)
        elif candidates or REDACTED in line:
            raise FieldError("text", f"Line {number} has a masked secret. Write `secret://NAME` in its place.")
        else:
            lines.append(line)
    return "\n".join(lines)


ROUTES = [page("/mend/{project}/{name}", form), action("/mend/{project}/{name}/save", save)]
