"""Loading a skill, or one of its files."""

import itertools
from collections.abc import Iterator

from apx.agents.desk import Desk
from apx.agents.prompts import headed, paragraphs
from apx.agents.reach import Reach
from apx.agents.tool import Tool, built_in
from apx.agents.tools.read import page, text_of
from apx.errors import ApxError
from apx.system.text import did_you_mean
from apx.system.threads import in_thread

MOST_FILES_NAMED = 100


class _SkillReach(Reach):
    """A skill is there to be read, so git has no say in it."""

    def is_ignored(self, inside: str) -> bool:
        return False


def tools(desk: Desk) -> Iterator[Tool]:
    def load(name: str, file: str, offset: int) -> str:
        if not (skill := desk.shelf.find(name)):
            raise ApxError(
                f"There is no skill named `{name}`.{did_you_mean(name, (s.name for s in desk.shelf.skills))}"
            )
        if not skill.folder:
            return skill.body
        reach = _SkillReach(desk.run.workspace.home, skill.folder)
        if file:
            return page(text_of(reach.readable(file), desk.run.mask), offset)
        others = (path for path, _ in reach.files(".") if path.lower() != "skill.md")
        listing = "\n".join(itertools.islice(others, MOST_FILES_NAMED))
        return paragraphs(skill.body, headed("Its files, which load_skill reads when given `file`:", listing))

    async def load_skill(name: str, file: str = "", offset: int = 0) -> str:
        return await in_thread(lambda: load(name, file, offset))

    yield built_in("load_skill", "Read a skill, or one of its files.", load_skill, instructs=True)
