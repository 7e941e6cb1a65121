from apx.agents.prompt import render_prompt
from apx.ledger import shared_texts, steps
from apx.ledger.steps import StepKind
from apx.workspace import Workspace


def test_what_repeats_in_instructions_and_prompts_is_stored_once_and_read_back_whole(apx, project):
    project.routine("job", action="shell", command="true")
    apx.ok("apply")
    run_id = apx.json("routines", "run", "job")["run"]
    ledger = Workspace.open().ledger
    output = "".join(f"Café {number} costs “{number}”.\n" for number in range(2500))
    written = []
    for minute in range(50):
        written.append((StepKind.INSTRUCTIONS, f"{'Be brief. ' * 500}\nIt is Monday 2027-01-04 09:{minute:02} (UTC)."))
        written.append((StepKind.PROMPT, render_prompt("Since {{last_success}}: {{pre_output}}", output, f"{minute}")))
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    before = ledger.value(size)

    for kind, text in written:
        steps.add_step(ledger, run_id, kind, "", text, 0)
    with ledger.transaction():
        shared_texts.prune(ledger, 0)

    assert ledger.value(size) - before < 2 * len(output)
    assert [(step.kind, step.text) for step in steps.steps_of(ledger, run_id)[1:]] == written
    ledger.close()
