"""Print the lowest versions that pyproject.toml allows a user, as pip's requirements."""

import tomllib
from pathlib import Path

FOR_DEVELOPERS = {"test", "lint", "docs", "benchmark"}

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
requirements = [*project["dependencies"]]
for extra in sorted(extras.keys() - FOR_DEVELOPERS):
    requirements += extras[extra]
for requirement in requirements:
    if ">=" not in requirement:
        raise SystemExit(f"pyproject.toml gives {requirement} no lower bound")
    print(requirement.replace(">=", "=="))
