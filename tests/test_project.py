import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def locked(name):
    lines = (line for line in (ROOT / name).read_text().splitlines() if line[:1].isalpha())
    return {(canonicalize_name(pin.name), next(iter(pin.specifier)).version) for pin in map(Requirement, lines)}


def test_the_locks_agree_with_the_ranges_and_each_other():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {
        "requirements.txt": project["dependencies"],
        "requirements-dev.txt": project["optional-dependencies"]["dev"],
    }
    for name, requirements in wanted.items():
        for requirement in map(Requirement, requirements):
            versions = [version for package, version in locked(name) if package == canonicalize_name(requirement.name)]
            assert versions, f"{requirement.name} is not in {name}: run `make lock`"
            assert all(version in requirement.specifier for version in versions), requirement
    assert locked("requirements.txt") <= locked("requirements-dev.txt")
