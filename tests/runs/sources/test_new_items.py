import random
import signal

import pytest

from tests.support.apx import wait_for
from tests.support.web import rss

# It says what it was given and then does as the file `mood` says.
ACTION = 'echo "$APX_PRE_OUTPUT"; case $(cat mood) in fail) exit 3;; hang) touch hanging; sleep 30;; esac'


def test_a_line_is_new_once_and_again_after_it_has_left(project, watch):
    run = watch(pre="cat list.txt", call="new")
    outputs = []
    for text in ("a\nb", "b\r\na\n\nc\nc", "c", "c\na"):
        project.file("list.txt", text)
        outputs.append(run()["output"])

    assert outputs == ["a\nb", "c", "(nothing is new)", "a"]


def test_lines_that_do_not_fit_follow_in_the_next_run(watch):
    run = watch(pre="seq 20000", call="new", action="shell", command='echo "$APX_PRE_OUTPUT"')

    assert (run()["output"] + "\n" + run()["output"]).split() == [str(number) for number in range(1, 20001)]
    assert run()["outcome"] == "skipped"


def test_items_are_marked_whatever_post_does(watch):
    run = watch(pre="echo a", call="new", post="exit 2")

    assert [run()["output"], run()["output"]] == ["a", "(nothing is new)"]


@pytest.mark.parametrize("source", ["pre", "feed", "files"])
def test_each_item_is_handled_by_exactly_one_successful_run(apx, project, site, watch, source):
    chance = random.Random(source)
    items = []

    def publish():
        shuffled = chance.sample(items, len(items))
        project.file("list.txt", "\n".join(shuffled))
        site.put("/feed", rss(*shuffled))
        for item in items:
            if not (project.folder / item).exists():
                project.file(item, "x")

    (project.folder / "inbox").mkdir()
    publish()
    keys = {"pre": "cat list.txt", "feed": f"{site.url}/feed", "files": "inbox/*"}
    run = watch(**{source: keys[source]}, call="new", action="shell", command=ACTION)
    run()
    events = ["work", "fail", "dry"] * 4 + ["hang"]
    for event in [*chance.sample(events, len(events)), "work"]:
        count = chance.randint(1 if event == "hang" else 0, 3)
        items += [f"inbox/{len(items) + number}" for number in range(count)]
        publish()
        project.file("mood", event)
        if event == "hang":
            process = apx.spawn("routines", "run", "job")
            wait_for((project.folder / "hanging").exists)
            process.send_signal(signal.SIGKILL)
            process.wait()
        elif event == "dry":
            run("--dry-run")
        else:
            run()

    handled = [item for each in apx.log("job") if each["outcome"] == "ran" for item in each["output"].split()]
    assert sorted(handled) == sorted(items)
