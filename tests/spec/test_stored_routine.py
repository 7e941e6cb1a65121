"""A routine that is read back without pydantic must be the routine that was stored."""

import pytest

from apx.spec.routine import Routine, Tools, load_routine
from apx.spec.stored_routine import StoredRoutine, StoredTools
from tests.support.apx import EXAMPLES

ROUTINES = sorted((EXAMPLES / "routines").glob("*.yaml"))
KEYS = vars(StoredRoutine).keys() & Routine.model_fields.keys() - {"tools"}


def test_its_defaults_are_those_of_the_model():
    stored, model = StoredRoutine("{}"), Routine()

    assert {key: getattr(stored, key) for key in KEYS} == {key: getattr(model, key) for key in KEYS}
    assert StoredTools()._asdict() == dict(Tools())


@pytest.mark.parametrize("file", ROUTINES, ids=lambda file: file.stem)
def test_what_follows_from_its_keys_is_the_same(file):
    model = load_routine(file.read_bytes(), file.name)
    stored = StoredRoutine(model.canonical())

    for name in ("source", "rules", "commands", "is_team_member", "secrets"):
        assert getattr(stored, name) == getattr(model, name)
