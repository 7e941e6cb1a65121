from playwright.sync_api import expect

from tests.panel.browser.conftest import press


def test_an_edit_is_replayed_tried_and_stopped_without_being_saved(sign_in, apx, project, model):
    apx.configure(models={"default": model.config()})
    file = project.routine("orders", prompt="Old.", pre="echo 3 orders")
    saved = file.read_text()
    model.script("<b>Odd</b> orders.")
    model.script("SKIP", when="Hush")
    model.script(model.hang, when="Slow")
    page = sign_in()
    assert apx.spawn("routines", "run", "orders").wait() == 0
    page.goto(f"{page.url}edit/acme/orders")
    trial = page.locator("#trial")

    page.locator("[name=prompt]").fill("Hush.")
    press(page, "Replay")
    expect(trial).to_contain_text("would speak 0 times, not 1")
    expect(trial).to_contain_text("<b>Odd</b> orders.")

    press(page, "Try")
    expect(trial).to_contain_text("It would stay quiet")

    expect(trial).not_to_contain_text("The form has changed")
    page.locator("[name=prompt]").fill("Slow.")
    expect(trial).to_contain_text("The form has changed")
    press(page, "Try")
    expect(trial).to_contain_text("Asking the model…")
    press(page, "Stop")
    expect(trial).to_contain_text("It was stopped.")

    assert file.read_text() == saved
    assert apx.outcomes("orders") == ["notified"]
