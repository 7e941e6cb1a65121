"""Reading shell text without running it: one tokenizer, and the questions that apx asks of a command."""

from apx.system.shell.folders import script_folders
from apx.system.shell.needs import programs_needed
from apx.system.shell.paths import candidate_paths, overwritten_paths
from apx.system.shell.programs import files_run_by

__all__ = ["candidate_paths", "files_run_by", "overwritten_paths", "programs_needed", "script_folders"]
