"""Checking a document against a model, and saying what is wrong in the owner's terms."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from apx.errors import InvalidFileError, Problem
from apx.spec.documents import Document, KeyPath
from apx.spec.limits import MAX_PROBLEMS
from apx.system.text import closest_match, did_you_mean, one_line

Model = TypeVar("Model", bound=BaseModel)

_TYPE_DESCRIPTIONS = {
    "string": "text: if it starts with `[` or `{`, put it in quotes",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "tuple": "a list",
    "list": "a list",
    "dict": "a map of `key: value` lines",
    "model": "a map of `key: value` lines",
}
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}


def validate(model: type[Model], document: Document, also: Iterable[Problem] = ()) -> Model:
    """Build the model, or raise InvalidFileError with every problem: the document's own, the model's and `also`."""
    errors: list[ErrorDetails] = []
    try:
        value = model.model_validate({} if document.data is None else document.data)
    except ValidationError as error:
        errors = _without_consequences(model, error.errors())
    found = chain(document.problems, also, (document.problem(*_explain(model, details)) for details in errors))
    problems = list(islice(found, MAX_PROBLEMS))
    if next(found, None):
        problems.append(document.problem((), f"Only {MAX_PROBLEMS} of this file's problems are shown."))
    if problems:
        raise InvalidFileError(problems)
    return value


def keys_of(model: type[BaseModel]) -> list[str]:
    """List a model's keys as a file spells them, in order."""
    return [field.alias or name for name, field in model.model_fields.items()]


def _without_consequences(model: type[BaseModel], errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """Leave out each key that is missing only because it is misspelt."""
    unknown = [error["loc"] for error in errors[:MAX_PROBLEMS] if error["type"] == "extra_forbidden"]
    meant = {(*path[:-1], closest_match(str(path[-1]), _allowed_keys(model, path[:-1]))) for path in unknown}
    return [error for error in errors if error["type"] != "missing" or error["loc"] not in meant]


def _explain(model: type[BaseModel], error: ErrorDetails) -> tuple[KeyPath, str]:
    path, kind, context = error["loc"], error["type"], error.get("ctx", {})
    keys = [step for step in path if isinstance(step, str)]
    key = keys[-1] if keys else None
    subject = f"`{key}`" if key else "The file"
    if kind == "value_error":
        return path, str(context["error"])
    if kind == "extra_forbidden":
        known = list(_allowed_keys(model, path[:-1]))
        hint = did_you_mean(str(key), known) or f" Use: {_join_unique(known)}."
        return path, f"`{key}` is not a key here.{hint}"
    if kind == "missing":
        return path, f"{subject} is missing: add it."
    if kind in ("literal_error", "enum"):
        choices = context["expected"].replace("'", "`")
        return path, f"{subject} cannot be `{one_line(str(error['input']), 40)}`: use {choices}."
    if kind == "union_tag_invalid":
        message = f"`{context['tag']}` is not a {context['discriminator']}: use {context['expected_tags']}."
        return path, message.replace("'", "")
    if kind == "union_tag_not_found":
        return path, f"{subject} needs a {context['discriminator']}.".replace("'", "`")
    for bound, words in _BOUNDS.items():
        if bound in context:
            return path, f"{subject} must be {words} {context[bound]:,}."
    if "max_length" in context:
        return path, f"{subject} is too long: the limit is {context['max_length']:,}."
    if context.get("min_length") == 1:
        return path, f"{subject} cannot be empty."
    expected = _TYPE_DESCRIPTIONS.get(kind.partition("_")[0])
    if expected and kind.endswith(("_type", "_parsing")):
        return path, f"{subject} must be {expected}."
    return path, f"{subject}: {error['msg'][0].lower()}{error['msg'][1:]}."


def _allowed_keys(annotation: Any, path: KeyPath) -> Iterator[str]:
    """Yield the keys of the models that the path leads to. Steps that name no field are map keys, indexes or tags."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        for argument in get_args(annotation):
            yield from _allowed_keys(argument, path)
        return
    if annotation.__pydantic_root_model__:
        yield from _allowed_keys(annotation.model_fields["root"].annotation, path[1:])
        return
    field = annotation.model_fields.get(str(path[0])) if path else None
    if field and list(_allowed_keys(field.annotation, ())):
        yield from _allowed_keys(field.annotation, path[1:])
    else:
        yield from keys_of(annotation)


def _join_unique(words: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(words))
