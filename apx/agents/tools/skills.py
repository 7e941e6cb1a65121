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


class _SkillReadPolicy(Reach):
    """The read policy for a skill's folder. A skill is there to be read, so git's ignore rules do not apply."""

    def is_ignored(self, relative: str) -> bool:
        return False


def tools(context: Desk) -> Iterator[Tool]:
    def load(name: str, file: str, offset: int) -> str:
        skill = context.shelf.find(name)
        if skill is None:
            hint = did_you_mean(name, [known.name for known in context.shelf.skills])
            raise ApxError(f"There is no skill named `{name}`.{hint}")
        if not skill.folder:
            return skill.body
        policy = _SkillReadPolicy(context.run.workspace.home, skill.folder)
        if file:
            return page(text_of(policy.readable(file), context.run.mask), offset)
        others = (path for path, _ in policy.files(".") if path.lower() != "skill.md")
        listing = "\n".join(itertools.islice(others, MOST_FILES_NAMED))
        return paragraphs(skill.body, headed("Its files, which load_skill reads when given `file`:", listing))

    async def load_skill(name: str, file: str = "", offset: int = 0) -> str:
        return await in_thread(lambda: load(name, file, offset))

    yield built_in("load_skill", "Read a skill, or one of its files.", load_skill, trusted_result=True)
