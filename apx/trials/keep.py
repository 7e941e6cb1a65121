"""Keeping a run as a case."""

import json
from pathlib import Path
from typing import Any

import yaml

from apx.errors import ApxError, InvalidFileError
from apx.ledger.runs import ANSWER_ORIGINS, RunRecord
from apx.reconcile import loader
from apx.reconcile.case_files import case_files
from apx.spec.cases import FOLDER, Case, load_cases
from apx.spec.documents import decode, is_json
from apx.system.files import write_atomically
from apx.system.json_values import map_strings
from apx.system.secrets import MIN_REDACTED_LENGTH, Redactor, is_distinctive
from apx.system.typed_credentials import find_credentials, replace_found
from apx.trials.recordings import read_recording
from apx.trust.checkout import require_trusted
from apx.workspace import Workspace


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def keep_run(workspace: Workspace, run: RunRecord) -> tuple[Path, Case]:
    """Add a run to its routine's cases. Return the file and the case."""
    project = workspace.project(run.project)
    case = _case_of(workspace, run)
    entry = _without_credentials(case.model_dump(exclude_defaults=True, mode="json"), workspace.redactor())
    if project.remote:
        raise ApxError(
            f"{project.name} follows a git remote, so its files are changed there. "
            f"Add this to {FOLDER}/{run.routine}.yaml. It holds the run's real input.\n{_as_yaml(entry)}"
        )
    require_trusted(workspace, project)
    file, content = f"{FOLDER}/{run.routine}.yaml", b""
    existing = case_files(project.folder).get(run.routine)
    if existing:
        file = loader.require_single_file(existing)
        content = loader.read_file(project.folder, file)
    write_atomically(project.folder / file, _with_case(content, file, entry))
    return project.folder / file, case


def _case_of(workspace: Workspace, run: RunRecord) -> Case:
    if run.origin in ANSWER_ORIGINS:
        raise ApxError(f"Run {run.id} answered you, and a case is a run of the routine's own. Keep one of those.")
    recording = read_recording(workspace.ledger, run, workspace.config.zone)
    if recording.case is None:
        reason = "its transcript was pruned" if run.tokens else "it called no model"
        raise ApxError(f"Run {run.id} cannot be a case: {reason}.")
    if not recording.ending.is_known:
        raise ApxError(f"Run {run.id} has no answer to expect again. Keep one that spoke or stayed quiet.")
    return recording.case


def _without_credentials(entry: dict[str, Any], redact: Redactor) -> dict[str, Any]:
    """Mask what has become a secret since the run, and what is a credential by its name or its shape."""
    found: list[str] = []

    def mask(text: str) -> str:
        text = redact(text)
        # A shorter value is a count, as in `pass=120`.
        places = [each for each in find_credentials(text) if each.end - each.start >= MIN_REDACTED_LENGTH]
        found.extend(text[start:end] for start, end, _ in places)
        return replace_found(text, places)

    masked = map_strings(mask, entry)
    # The agent may have passed one on to a tool, with nothing beside it to say what it is.
    return dict(map_strings(Redactor(filter(is_distinctive, found)), masked))


def _with_case(content: bytes, file: str, entry: dict[str, Any]) -> bytes:
    """Add a case at the end of a file, whose comments and layout stay as they are."""
    text = decode(content, file)
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith(("#", "---"))]
    if lines and any(case.name == entry["name"] for case in load_cases(content, file)):
        raise ApxError(f"{file} already has the case `{entry['name']}`.")
    if is_json(file):
        text = json.dumps([*json.loads(text or "[]"), entry], indent=2, ensure_ascii=False) + "\n"
    else:
        indent = ""
        if lines:
            indent = lines[0].removesuffix(lines[0].lstrip())
        if text and not text.endswith("\n"):
            text += "\n"
        text += "".join(f"{indent}{line}\n" for line in _as_yaml(entry).removesuffix("\n").split("\n"))
    try:
        load_cases(text.encode(), file)
    except InvalidFileError as error:
        raise ApxError(f"The case cannot be added, so {file} is as it was. With it: {error}") from None
    return text.encode()


def _as_yaml(entry: dict[str, Any]) -> str:
    # After a text that ends in empty lines, PyYAML marks the end of the document, where no case could follow.
    return yaml.dump([entry], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120).removesuffix("...\n")
