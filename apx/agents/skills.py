"""Finding the skills that an agent may load."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from apx.agents.texts import read_instructions
from apx.errors import ApxError
from apx.spec.prose import parse_prose
from apx.system.home import Home
from apx.system.text import one_line

FOLDER = Path(".apc", "skills")
LONGEST_DESCRIPTION = 1024


@dataclass(frozen=True)
class Skill:
    name: str
    aliases: frozenset[str]
    """Its name and its folder's, in lower case."""
    description: str
    body: str
    folder: Path | None
    """Where its other files are. None for a skill that is a single file."""


@dataclass
class Shelf:
    skills: list[Skill] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A skill that cannot be had costs the agent that skill, and not the run."""

    def find(self, name: str) -> Skill | None:
        name = name.strip().lower()
        named = (skill for skill in self.skills if skill.name.lower() == name)
        return next(named, None) or next((skill for skill in self.skills if name in skill.aliases), None)


def shelf_of(home: Home, own: Iterable[Path], listed: tuple[str, ...] | None, supplied: Iterable[Path]) -> Shelf:
    """The skills of the projects in `own`, or those of them that are `listed`, and then all of the extensions'."""
    shelf = Shelf()
    for project in own:
        _stock(shelf, home, project / FOLDER)
    if listed is not None:
        wanted = [shelf.find(name) for name in listed]
        shelf.skills = [skill for skill in shelf.skills if skill in wanted]
    for folder in supplied:
        _stock(shelf, home, folder)
    shelf.problems += [f"There is no skill named `{name}`." for name in listed or () if not shelf.find(name)]
    return shelf


def _stock(shelf: Shelf, home: Home, folder: Path) -> None:
    taken = {skill.name.lower() for skill in shelf.skills}
    for file, own_folder in _files_in(folder):
        try:
            skill = _load(home, file, own_folder)
        except ApxError as error:
            shelf.problems.append(str(error))
            continue
        if skill.name.lower() not in taken:
            taken.add(skill.name.lower())
            shelf.skills.append(skill)


def _files_in(folder: Path) -> Iterator[tuple[Path, Path | None]]:
    for entry in sorted(folder.glob("[!.]*")):
        if entry.is_dir():
            yield from ((file, entry) for file in sorted(entry.glob("[sS][kK][iI][lL][lL].[mM][dD]"))[:1])
        elif entry.suffix.lower() == ".md" and entry.stem.lower() != "readme":
            yield entry, None


def _load(home: Home, file: Path, folder: Path | None) -> Skill:
    prose = parse_prose(read_instructions(home, file) or "")
    place = folder.name if folder else file.stem
    name = one_line(prose.text("name") or place, 64)
    description = one_line(prose.text("description"), LONGEST_DESCRIPTION) or _opening(prose.body)
    return Skill(name, frozenset({name.lower(), place.lower()}), description, prose.body, folder)


def _opening(body: str) -> str:
    """In place of a description: the first line of its text, or else its heading."""
    lines = [line for line in body.split("\n", 20)[:20] if line.strip()]
    return one_line(next((line for line in lines if not line.startswith("#")), "".join(lines[:1])).lstrip("#- "), 160)
