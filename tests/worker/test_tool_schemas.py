from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from apx.worker.tool_schemas import fit_schema
from tests.support.services.refusals import check_schema

NAMES = st.sampled_from(["id", "items", "oneOf"])
OBJECTS = st.fixed_dictionaries(
    {"properties": st.fixed_dictionaries({"id": st.sampled_from([{"type": "integer"}, {"type": "array"}])})},
    optional={"required": st.just(["id"]), "type": st.just("object")},
)
SCHEMAS = st.recursive(
    OBJECTS,
    lambda inner: st.dictionaries(
        st.sampled_from(["allOf", "anyOf", "oneOf"]), st.lists(inner, min_size=1, max_size=3), min_size=1, max_size=2
    ),
    max_leaves=6,
)


@given(SCHEMAS, st.dictionaries(NAMES, st.sampled_from([1, "a", [1]])))
def test_a_fitted_schema_is_accepted_and_allows_what_the_original_does(schema, arguments):
    fitted = fit_schema(schema)

    check_schema(fitted)
    if Draft202012Validator(schema).is_valid(arguments):
        Draft202012Validator(fitted).validate(arguments)


def test_alternatives_become_one_object_that_requires_what_all_of_them_do():
    def variant(action, name):
        return {"properties": {"action": {"const": action}, name: {"type": "string"}}, "required": ["action", name]}

    assert fit_schema({"oneOf": [variant("get", "id"), variant("find", "query")]}) == {
        "type": "object",
        "properties": {
            "action": {"anyOf": [{"const": "get"}, {"const": "find"}]},
            "id": {"type": "string"},
            "query": {"type": "string"},
        },
        "required": ["action"],
    }


def test_a_schema_that_refers_to_itself_is_read_once():
    schema = {"properties": {"id": {}}, "anyOf": [{"$ref": "#"}] * 100}

    assert fit_schema(schema) == {"type": "object", "properties": {"id": {}}}
