import re

import yaml
from playwright.sync_api import expect

from tests.panel.browser.conftest import follow, press


def test_a_monthly_page_watch_is_made_in_the_editor_and_opens_as_it_was_saved(sign_in, project):
    page = sign_in()
    follow(page, "acme")
    follow(page, "New routine")
    page.get_by_label("Name", exact=True).fill("Prices")
    page.get_by_label("Prompt").fill("Is flour dearer?")
    page.get_by_role("radio", name="Monthly").check()
    page.get_by_label("Which in the month").select_option("last")
    page.get_by_label("Kind of day").select_option("friday")
    page.get_by_text("Hours, holidays and other routines").click()
    page.get_by_label("Not on these days").fill("2027-08-01..2027-08-31")
    page.get_by_text("A feed, a page or files to watch").click()
    page.get_by_label("Or a page").fill("https://shop.example/prices")
    page.get_by_label("Only this part").fill("#prices")
    expect(page.locator("#next-runs .pill")).to_have_text([re.compile("Fri .* 09:00")] * 3)
    expect(page.locator("#file")).to_contain_text("#prices")
    press(page, "Save")

    follow(page, "Edit Prices")
    expect(page.locator("#file")).to_contain_text("No changes")
    expect(page.get_by_label("Kind of day")).to_have_value("friday")
    assert yaml.safe_load((project.routines / "prices.yaml").read_text()) == {
        "name": "Prices",
        "prompt": "Is flour dearer?",
        "schedule": "last friday of month at 09:00",
        "except": ["2027-08-01..2027-08-31"],
        "page": "https://shop.example/prices",
        "select": "#prices",
    }
