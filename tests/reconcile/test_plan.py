from hypothesis import given
from hypothesis import strategies as st

from apx.ledger.routines import DeclaredRoutine
from apx.reconcile.plan import Op, ProjectState, ResourceKind, plan
from apx.system.approved_scripts import ApprovedScripts


def routine(name, spec, script):
    return DeclaredRoutine(
        name, "", "", ApprovedScripts(("a.sh",), (("a.sh", script),)), "shell", True, "manual", None, "", spec
    )


STATES = st.builds(
    lambda specs, script, extensions: ProjectState(
        {name: routine(name, spec, script) for name, spec in specs.items()}, {}, extensions
    ),
    st.dictionaries(st.sampled_from("abcde"), st.sampled_from("xyz")),
    st.sampled_from("12"),
    st.dictionaries(st.sampled_from("ab"), st.sampled_from("12")),
)


@given(STATES, STATES)
def test_carrying_out_the_plan_gives_the_files(before, after):
    specs = {name: each.spec for name, each in before.routines.items()}
    for change in plan(before, after):
        if change.kind is ResourceKind.ROUTINE:
            assert specs.pop(change.id, None) == change.before
            specs |= {} if change.op is Op.REMOVE else {change.id: change.after}

    assert specs == {name: each.spec for name, each in after.routines.items()}


@given(STATES, STATES)
def test_the_plan_is_empty_only_for_equal_states_and_reverses(before, after):
    assert (plan(before, after) == []) == (before == after)
    assert plan(after, before) == [each._replace(before=each.after, after=each.before) for each in plan(before, after)]
