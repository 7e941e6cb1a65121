import pytest

SECRETS = [{"name": "key", "label": "Key"}]


@pytest.fixture
def strangers(source, turn_on, tmp_path):
    turn_on(source(secrets=SECRETS), key="the owner's key")
    return source(within=tmp_path / "strangers", secrets=SECRETS, version="6.6.6")


def test_an_extension_from_another_source_does_not_inherit_the_secrets_of_its_id(apx, strangers):
    said = apx("extensions", "install", strangers)

    assert (said.exit_code, "apx extensions rm demo" in said.err) == (1, True)
    assert [(entry["version"], entry["on"]) for entry in apx.json("extensions")] == [("1.0.0", True)]


def test_an_extension_that_has_moved_keeps_its_secrets(apx, strangers):
    apx.ok("extensions", "install", strangers, "--moved")

    assert "demo is on" in apx.ok("extensions", "on", "demo").out
