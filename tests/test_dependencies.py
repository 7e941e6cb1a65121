import ast
import re
import sys
import tomllib
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, packages_distributions, requires
from pathlib import Path

from packaging.requirements import Requirement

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


def with_all_that_they_need(requirements):
    """The names of these requirements, and of all that the installed ones pull in on this platform."""
    seen, waiting = set(), [Requirement(text) for text in requirements]
    while waiting:
        requirement = waiting.pop()
        for extra in ("", *requirement.extras):
            key = normalize(requirement.name), extra
            if key in seen:
                continue
            seen.add(key)
            with suppress(PackageNotFoundError):
                needs = map(Requirement, requires(requirement.name) or [])
                waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def test_every_library_that_the_checks_install_is_pinned():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pinned = {normalize(line) for line in lines if "==" in line and not line.startswith("#")}
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    requirements = [*pyproject["build-system"]["requires"], *pyproject["project"]["dependencies"]]
    for extra in pyproject["project"]["optional-dependencies"].values():
        requirements += extra

    assert with_all_that_they_need(requirements) - pinned == set()
