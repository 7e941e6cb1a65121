"""The pages for people who change the code stay true."""

import re
import tomllib

from tests.support.apx import REPOSITORY


def test_the_map_lists_every_package_in_the_order_of_the_layers():
    contracts = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = (contract["layers"] for contract in contracts if contract.get("containers") == ["apx"])
    first_cells = re.findall(r"^\| (`.*?) \|", (REPOSITORY / "docs/architecture.md").read_text(), re.MULTILINE)

    assert re.findall(r"\w+", " ".join(first_cells)) == re.findall(r"\w+", " ".join(layers))


def test_the_modules_in_the_recipes_load():
    modules = re.findall(r'```python\n(""".*?)```', (REPOSITORY / "CONTRIBUTING.md").read_text(), re.DOTALL)

    assert modules
    for module in modules:
        exec(module, {})
