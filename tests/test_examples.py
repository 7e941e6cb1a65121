import json
import shutil

import jsonschema
import pytest
import yaml

from apx.spec.json_schema import schema_files
from tests.support.apx import EXAMPLES, REPOSITORY
from tests.support.models import ModelServer


@pytest.fixture
def shop(project):
    shutil.copytree(EXAMPLES / "shop", project.folder, dirs_exist_ok=True)
    return project


def schema(name):
    return json.loads((REPOSITORY / "schemas" / f"{name}.schema.json").read_text())


def test_every_recipe_applies_and_those_that_need_no_model_or_network_run(apx, shop):
    shutil.copytree(EXAMPLES / "routines", shop.routines, dirs_exist_ok=True)

    apx.ok("apply")

    assert len(apx.json("routines")) == len(list((EXAMPLES / "routines").iterdir()))
    outcomes = [apx.json("routines", "run", name)["outcome"] for name in ("low-stock", "backup", "reminder")]
    assert outcomes == ["skipped", "ran", "notified"]
    assert len(list(shop.folder.glob("backups/*.tar.gz"))) == 1
    assert apx.json("routines", "run", "disk-space")["outcome"] in ("skipped", "notified")
    assert "refunded" in apx.json("routines", "run", "odd-orders", "--dry-run")["prompt"]


def test_a_quiet_day_asks_no_model_a_low_day_makes_a_notice_and_a_skip_says_nothing(apx, shop, clock):
    shop.file(".apc/agents/tomas.md", "---\nname: Tomás\n---\nYou look after the stock.")
    apx.ok("apply")
    prompt = "Esta es la lista de hoy: {{pre_output}} Armá el pedido."
    options = ("--agent", "tomas", "--project", "acme", "--cron", "0 9 * * 1-5", "--pre", "./scripts/low-stock.sh")
    apx.ok("routines", "add", "stock-bajo", prompt, *options, "--call", "output")

    with ModelServer("Pedí 20 kg de café.", "SKIP") as model:
        apx.configure(models={"default": model.config()})
        for day, requests in (("04", 0), ("05", 1), ("06", 2)):
            clock.set(f"2027-01-{day} 09:00:01")
            apx.ok("serve", "--once")
            assert len(model.requests) == requests
            shop.file("stock.csv", "product,in_stock,minimum\nCafé,2,10\n")

    assert "Café: 2 left" in model.requests[0].prompt
    assert "You look after the stock." in model.requests[0].instructions
    assert apx.json("routines")[0]["history"] == ["skipped", "notified", "ran"]
    assert apx.notices() == ["Pedí 20 kg de café."]
    assert "(nothing to say)" in apx("routines", "log", "stock-bajo").out


def test_the_schemas_are_those_that_the_models_give():
    written = {path.name: path.read_text() for path in (REPOSITORY / "schemas").iterdir()}
    assert written == schema_files(), "Run script/schemas."


def test_the_schemas_accept_the_examples():
    for path in (EXAMPLES / "routines").iterdir():
        jsonschema.validate(yaml.safe_load(path.read_text()), schema("routine"))
    for path in EXAMPLES.glob("extensions/*/apx-extension.json"):
        jsonschema.validate(json.loads(path.read_text()), schema("extension"))
    channels = {"phone": {"type": "telegram", "token": "secret://t", "chat_id": 12}}
    jsonschema.validate({"channels": channels, "budget": {"daily_cap": "off", "spacing": "1h"}}, schema("config"))


@pytest.mark.parametrize("routine", [{"promt": "x"}, {"action": "shell"}, {"prompt": "x", "command": "y"}])
def test_the_routine_schema_refuses_what_apx_refuses(routine):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(routine, schema("routine"))
