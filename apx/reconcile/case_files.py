"""Finding and reading a project's files of cases. They are never applied, since nothing runs them unasked."""

from pathlib import Path

from apx.errors import InvalidFileError, Problem
from apx.reconcile import loader
from apx.spec.cases import FOLDER, Case, load_cases


def case_files(folder: Path) -> dict[str, list[str]]:
    """Map each routine id that has cases to their files' relative paths."""
    return loader.files_by_id(folder, FOLDER)


def read_cases(folder: Path, files: list[str]) -> tuple[Case, ...]:
    file = loader.require_single_file(files)
    return load_cases(loader.read_file(folder, file), file)


def case_problems(folder: Path) -> list[Problem]:
    problems = []
    routine_ids = loader.routine_files(folder)
    for routine_id, files in sorted(case_files(folder).items()):
        if routine_id not in routine_ids:
            problems.append(Problem(files[0], 1, f"There is no routine `{routine_id}`: rename or delete this file."))
        try:
            read_cases(folder, files)
        except InvalidFileError as error:
            problems += error.problems
    return problems
