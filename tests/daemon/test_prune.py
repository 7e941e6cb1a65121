import time

from apx.ledger import routines, runs, steps
from apx.ledger.runs import Origin
from apx.ledger.steps import StepKind
from apx.system.clock import HOUR


def test_old_runs_are_pruned_by_count_but_none_from_the_last_week(apx, project, workspace, clock):
    for name in ("old", "busy"):
        project.routine(name, action="shell", command="true")
    apx.ok("apply")
    ledger, now = workspace.ledger, time.time()
    busy, old = routines.list_all(ledger)
    with ledger.transaction():
        for routine, gap in ((old, HOUR), (busy, 60)):
            for slot in range(int(now) - 1500 * gap, int(now), gap):
                runs.record_missed(ledger, routine.key, [slot], Origin.SCHEDULE, slot)
                steps.add_step(ledger, runs.latest(ledger, 1)[0].id, StepKind.NOTE, "", "text", slot)

    apx.ok("serve", "--once")

    kept = runs.latest(ledger, 9999, old.key)
    assert (len(kept), len(runs.latest(ledger, 9999, busy.key))) == (1000, 1500)
    assert [bool(steps.steps_of(ledger, kept[index].id)) for index in (0, 160, 170, 999)] == [True, True, False, False]
