import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def normalize(requirement):
    name = re.match(r"[\w.-]+", requirement)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return {normalize(requirement) for requirement in project["dependencies"]}


def imported_packages():
    modules = set()
    for file in (ROOT / "apx").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"apx"}


def test_every_library_that_apx_imports_is_declared():
    distributions = packages_distributions()
    dependencies = declared()

    undeclared = {
        package
        for package in imported_packages()
        if dependencies.isdisjoint(normalize(name) for name in distributions.get(package, []))
    }
    assert undeclared == set()


def test_every_declared_library_is_pinned():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pinned = {normalize(line) for line in lines if "==" in line and not line.startswith("#")}

    assert declared() - pinned == set()
