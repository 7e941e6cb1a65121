def test_the_metrics_token_opens_the_metrics_and_nothing_else(panel, apx):
    token = (apx.home / "state" / "metrics-token").read_text()
    bearer = {"Authorization": f"Bearer {token}"}

    statuses = [panel.stranger("GET", path, headers=bearer).status_code for path in ("/metrics", "/", "/events")]

    assert statuses == [200, 401, 401]
    assert panel.stranger("GET", f"/key?token={token}").status_code == 401
