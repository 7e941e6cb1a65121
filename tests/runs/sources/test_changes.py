import pytest

from apx.daemon.prune import prune
from tests.support.web import Answer

PRICES = [f"Product {number} costs {number} euros today." for number in range(3000)]


def page(lines):
    return "<title>Prices</title><body>" + "".join(f"<p>{line}</p>" for line in lines)


@pytest.fixture
def agent(apx, model):
    apx.configure(models={"default": model.config()})
    model.script("SKIP", "SKIP")
    return model


def test_a_page_routine_is_sent_the_changed_line_and_little_else(site, watch, agent):
    # A message takes the first look, since an agent is slow to start.
    watch(page=site.put("/", page(PRICES[:1500])), text="{{changes}}")()
    run = watch(page=f"{site.url}/", prompt="Tell me if a price rose.")
    site.put("/", page(PRICES[:1500]).replace("<p>", '\n<p class="new">') + "<script>nonce = 1</script>")
    assert run()["outcome"] == "skipped"
    site.put("/", page(PRICES[:1500]).replace("costs 700 ", "costs 999 "))
    run()

    prompt = agent.requests[0].prompt
    assert f"  {PRICES[699]}\n- {PRICES[700]}\n+ Product 700 costs 999 euros today.\n  {PRICES[701]}" in prompt
    assert len(prompt) < 600


def test_an_agent_sees_a_change_in_the_middle_of_an_output_too_long_to_send_whole(project, watch, agent):
    project.file("prices.txt", "\n".join(PRICES))
    run = watch(pre="cat prices.txt", call="changed", prompt="What is new? {{pre_output}}")
    run()
    project.file("prices.txt", "\n".join(PRICES).replace("costs 1500 ", "costs nothing "))
    run()

    assert "+ Product 1500 costs nothing" in agent.requests[1].prompt
    assert run()["outcome"] == "skipped"


def test_changes_are_counted_from_the_output_last_handled(project, watch):
    run = watch(
        pre="cat list.txt", call="changed", action="shell", command='echo "$APX_CHANGES"; ! grep -q bad list.txt'
    )
    for text in ("a", "a\nbad", "a\nb"):
        project.file("list.txt", text)
        output = run()["output"]

    assert output == "a\n+ b"


def test_changes_that_do_not_fit_follow_in_the_next_runs(project, watch):
    project.file("prices.txt", "Empty")
    run = watch(pre="cat prices.txt", call="changed", text="{{changes}}")
    run()
    project.file("prices.txt", "\n".join(PRICES))

    lines = (run()["output"] + "\n" + run()["output"]).splitlines()

    assert [line[2:] for line in lines if line.startswith("+")] == PRICES
    assert run()["outcome"] == "skipped"


def test_an_output_too_long_to_compare_is_a_failure(watch):
    assert "the limit is 5 MiB" in watch(pre="seq 1000000", call="new")()["error"]


def test_an_error_page_is_a_failure_and_the_page_coming_back_is_no_change(site, watch):
    run = watch(page=site.put("/", page(["Flour: 2"])))
    run()
    site.put("/", Answer("<title>Site Maintenance</title><h1>Back shortly</h1>"))
    assert "an error page, “Site Maintenance”" in run()["error"]
    site.put("/", page(["Flour: 2"]))

    assert run()["outcome"] == "skipped"


def test_doctor_names_a_selector_that_is_not_css(apx, site, watch):
    watch(page=site.url, select="p[")

    assert "`p[` is not a CSS selector" in apx("doctor").text


def test_an_output_that_does_not_change_is_stored_once_and_still_shown(apx, project, watch, workspace):
    text = "\n".join(PRICES[:1700])
    project.file("prices.txt", text)
    run = watch(pre="cat prices.txt", action="shell", command="cat prices.txt")
    run()
    before = workspace.ledger.value("PRAGMA page_count")
    for _ in range(5):
        last = run()
    prune(workspace, 0)

    assert workspace.ledger.value("PRAGMA page_count") - before < 5
    assert last["output"] == text
    assert [step["text"] for step in apx.json("runs", "show", last["run"])["steps"]] == [text, text]
