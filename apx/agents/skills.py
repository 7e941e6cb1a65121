"""Finding the skills that an agent may load."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from apx.agents.files import read_instructions
from apx.errors import ApxError
from apx.spec.frontmatter import parse_front_matter
from apx.system.home import Home
from apx.system.text import one_line

FOLDER = Path(".apc", "skills")
MAX_DESCRIPTION_LENGTH = 1024
MAX_CATEGORY_DEPTH = 3


@dataclass(frozen=True)
class Skill:
    name: str
    aliases: frozenset[str]
    """The skill's name and its folder's name, in lower case."""
    description: str
    body: str
    folder: Path | None
    """The folder of the skill's other files, or None for a skill that is a single file."""


@dataclass
class SkillSet:
    """The skills that one agent may load."""

    skills: list[Skill] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why some skills could not be loaded. The run goes on without them."""

    def find(self, name: str) -> Skill | None:
        """Return the skill with this name, or else the one with this alias."""
        name = name.strip().lower()
        for skill in self.skills:
            if skill.name.lower() == name:
                return skill
        for skill in self.skills:
            if name in skill.aliases:
                return skill
        return None


def load_skills(
    home: Home, projects: Iterable[Path], listed: tuple[str, ...] | None, extension_folders: Iterable[Path]
) -> SkillSet:
    """Load the skills of `projects`, or only those that are `listed`, and then all those of extensions."""
    skill_set = SkillSet()
    for project in projects:
        _add_from(skill_set, home, project / FOLDER)
    if listed is not None:
        wanted = [skill_set.find(name) for name in listed]
        skill_set.skills = [skill for skill in skill_set.skills if skill in wanted]
    for folder in extension_folders:
        _add_from(skill_set, home, folder)
    for name in listed or ():
        if not skill_set.find(name):
            skill_set.problems.append(f"There is no skill named `{name}`.")
    return skill_set


def _add_from(skill_set: SkillSet, home: Home, folder: Path) -> None:
    taken = {skill.name.lower() for skill in skill_set.skills}
    for file, own_folder in _skill_files(folder):
        try:
            skill = _load(home, file, own_folder)
        except ApxError as error:
            skill_set.problems.append(str(error))
            continue
        if skill.name.lower() not in taken:
            taken.add(skill.name.lower())
            skill_set.skills.append(skill)


def _skill_files(folder: Path) -> Iterator[tuple[Path, Path | None]]:
    """Yield each skill's file, with its folder if it has one."""
    for entry in sorted(folder.glob("[!.]*")):
        if entry.is_dir():
            yield from _skill_folders(entry, MAX_CATEGORY_DEPTH)
        elif entry.suffix.lower() == ".md" and entry.stem.lower() != "readme":
            yield entry, None


def _skill_folders(folder: Path, depth: int) -> Iterator[tuple[Path, Path]]:
    """Yield the skill in a folder. One that has no SKILL.md is a category, which may hold several."""
    files = sorted(folder.glob("[sS][kK][iI][lL][lL].[mM][dD]"))
    if files:
        yield files[0], folder
    elif depth:
        for entry in sorted(folder.glob("[!.]*/")):
            yield from _skill_folders(entry, depth - 1)


def _load(home: Home, file: Path, folder: Path | None) -> Skill:
    document = parse_front_matter(read_instructions(home, file) or "")
    default_name = folder.name if folder else file.stem
    name = one_line(document.text("name") or default_name, 64)
    description = one_line(document.text("description"), MAX_DESCRIPTION_LENGTH) or _default_description(document.body)
    return Skill(name, frozenset({name.lower(), default_name.lower()}), description, document.body, folder)


def _default_description(body: str) -> str:
    """Return a stand-in for a missing description: the first line of text, or else the first heading."""
    lines = [line for line in body.split("\n", 20)[:20] if line.strip()]
    if not lines:
        return ""
    text_lines = [line for line in lines if not line.startswith("#")]
    first = text_lines[0] if text_lines else lines[0]
    return one_line(first.lstrip("#- "), 160)
