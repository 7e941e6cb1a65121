"""A file of cases, `.apc/tests/ID.yaml`: inputs for a routine, and what it should make of each."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, RootModel, WithJsonSchema

from apx.errors import InvalidFileError, Problem
from apx.spec.documents import Document, read_document
from apx.spec.fields import Count, Keyword, OneOrMany, Section, Switch, Text, Value
from apx.spec.validation import validate

FOLDER = ".apc/tests"


def _check_moment(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"`{text}` is not a date: write it like `2027-03-01 09:00`.") from None
    return text


Moment = Annotated[str, AfterValidator(_check_moment)]
Mentions = Annotated[tuple[Text, ...], OneOrMany, WithJsonSchema({"type": ["array", "string", "number"]})]


class CaseCall(Section):
    """What a tool answers in a case."""

    tool: Text
    """The tool's name, as `apx runs show` gives it."""
    arguments: dict[str, Any] | None = None
    """The arguments that get this result. Default: any."""
    result: Value = ""
    """What the tool answers."""
    fails: Switch = False
    """Whether the call fails, with `result` as the reason."""


class Case(Section):
    """One input, and what the routine should make of it."""

    name: Text
    """What the case is about."""
    expect: Annotated[Literal["quiet", "notice"], Keyword]
    """Whether the routine should stay quiet or speak."""
    mentions: Mentions = ()
    """Texts that the notice must have, in any letter case."""
    pre_output: Value | None = None
    """What `pre`, a source or a webhook gives."""
    pre_exit: Count | None = None
    """The exit code of `pre`. Default: 1 with `call: fails`, else 0."""
    changes: Value | None = None
    """What stands at `{{changes}}`."""
    data: Value | None = None
    """What a watch has found, or a team update has gathered."""
    at: Moment | None = None
    """The date and time that the agent is told, like `2027-03-01 09:00`. Default: now."""
    last_success: Moment | None = None
    """What stands at `{{last_success}}`. Default: never."""
    context: dict[str, Value] = Field(default_factory=dict)
    """Texts that follow the prompt, by heading, such as the agent's notes."""
    calls: tuple[CaseCall, ...] = ()
    """What its tools answer. No tool is really called."""


class Cases(RootModel[tuple[Case, ...]]):
    """The cases of the routine that has this file's name."""

    model_config = ConfigDict(defer_build=True)


def load_cases(content: bytes, file: str) -> tuple[Case, ...]:
    document = read_document(content, file)
    if not document.data or not isinstance(document.data, list):
        example = '- {name: an ordinary day, pre_output: "3 orders", expect: quiet}'
        raise InvalidFileError([Problem(file, 1, f"This file must be a list of cases, like `{example}`.")])
    return validate(Cases, document, also=_cross_key_problems(document)).root


def _cross_key_problems(document: Document) -> Iterator[Problem]:
    for index, case in enumerate(document.data):
        if isinstance(case, dict) and case.get("mentions") and str(case.get("expect")).lower() == "quiet":
            yield document.problem((index, "mentions"), "A quiet run mentions nothing: set `expect: notice`.")
