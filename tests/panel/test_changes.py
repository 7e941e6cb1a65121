def test_the_changes_page_shows_the_same_lines_as_the_terminal(panel, project, apx):
    apx.ok("apply", "--manual")
    project.routine("new", prompt="Tell me about odd orders.", pre="sh look.sh", tools={"write": ["."]})
    project.file("look.sh", "cat orders.csv\n")

    (change,) = apx.json("diff")["changes"]
    page = panel.words("/changes")

    assert "  + cat orders.csv" in change["details"]
    assert all(line.strip() in page for line in change["details"])
    assert "it is the project's top" in page
