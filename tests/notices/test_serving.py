from apx.scheduler.manual import enqueue_run
from tests.support.apx import wait_for
from tests.support.channels import HANG, TelegramServer


def test_serve_runs_on_beside_a_hanging_send_which_after_a_kill_goes_again_marked(apx, project, workspace):
    def have_serve_run(routine):
        enqueue_run(workspace, workspace.routine(routine))
        wait_for(lambda: apx.outcomes(routine) not in ([], ["running"]))

    with TelegramServer() as telegram:
        apx.configure(channels={"phone": telegram.config()}, budget="off")
        project.routine("flour", action="message", text="Order flour.")
        project.routine("backup", action="shell", command="true")
        apx.ok("apply")
        telegram.script(HANG)
        serve = apx.serve()
        have_serve_run("flour")
        wait_for(lambda: telegram.requests)
        have_serve_run("backup")
        assert [notice["state"] for notice in apx.json("inbox")] == ["pending"]

        serve.kill()
        serve.wait()
        apx.ok("serve", "--once")
        assert [notice["state"] for notice in apx.json("inbox")] == ["sent"]
        assert "possibly repeated\nOrder flour." in telegram.texts[1]
