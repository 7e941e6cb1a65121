import yaml


def test_the_editor_writes_feeds_and_headers_and_leaves_call_to_its_default(panel, apx, project):
    file = project.routine("news", action="message", text="{{pre_output}}")
    apx.ok("apply")
    feeds = ["https://a.example/feed?tags=x,y", "https://b.example/feed"]
    changes = {"feed": "\r\n".join(feeds), "headers": "X-Key=secret://key"}

    panel.ok("/edit/acme/news/save", panel.form("/edit/acme/news") | changes)

    saved = yaml.safe_load(file.read_text())
    assert (saved["feed"], saved["headers"], saved.get("call")) == (feeds, {"X-Key": "secret://key"}, None)
    form = panel.form("/edit/acme/news")
    assert form["call"] == "new"
    assert panel.ok("/edit/acme/news/save", form)["message"] == "Nothing has changed."
