def test_the_panel_says_which_day_it_understood_or_why_it_could_not_tell(panel):
    task = panel.form("/tasks") | {"title": "Quote"}

    assert "morning or the afternoon" in panel.ok("/tasks/due", {"due": "5:30"})["message"]
    assert "morning or the afternoon" in panel.errors("/tasks/add", task | {"due": "5:30"})["due"]
    assert panel.ok("/tasks/add", task | {"due": "next friday"})["message"].startswith("Added Quote, due Fri ")
    saved = panel.ok("/tasks/1/save", panel.form("/tasks/1") | {"due": "1 march 2040 at 5"})
    assert saved["message"] == "Saved, due Thu 1 Mar 2040 17:00."
