"""Read which Python and npm packages are installed for a project, from their metadata and without running anything."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

PYTHON, NPM = "pip", "npm"
_MOST_PACKAGES = 10_000  # in one environment
_MOST_IMPORTERS = 12
_SITE_PACKAGES = ("lib/python*/site-packages", "Lib/site-packages")
_NAMED_ENVIRONMENT = re.compile(r"(?<![\w.])((?:/|[A-Za-z]:\\)[^\s\"':]{1,300}?)[/\\](?:bin|Scripts|[Ll]ib)[/\\]")
_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra\b)", re.MULTILINE)


class Installed(NamedTuple):
    name: str
    version: str
    metadata: str  # the path of its .dist-info folder or its package.json, from the environment
    stamp: int = 0  # changes when that file does


Inventory = dict[str, Installed]  # by a key that stays the same when a package is upgraded


def environments(folder: Path, mentioned_in: str = "") -> list[Path]:
    """Return the virtual environments and `node_modules` in a folder or just below it, and those that a text names."""
    found: list[Path] = []
    with suppress(OSError):
        for entry in sorted(folder.iterdir()):
            found += [place for place in (entry, entry / ".venv", entry / "node_modules") if _is_environment(place)]
    named = dict.fromkeys(map(Path, _NAMED_ENVIRONMENT.findall(mentioned_in)))
    return list(dict.fromkeys([*found, *filter(_is_environment, named)]))


def manager_of(environment: Path) -> str:
    return NPM if environment.name == "node_modules" else PYTHON


def inventory(environment: Path, earlier: Inventory) -> Inventory:
    """Return an environment's packages. Metadata that has not changed since the `earlier` inventory is not read."""
    return dict(
        _node_packages(environment, earlier) if manager_of(environment) == NPM else _python_packages(environment)
    )


def installed_at(environment: Path, package: Installed | None) -> float:
    """Return when a package was installed or, for one that is gone, when its environment last changed."""
    if package:
        return (environment / package.metadata).stat().st_mtime
    return max(place.stat().st_mtime for place in (environment, *_site_packages(environment)))


def import_names(environment: Path, packages: Inventory, wanted: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each wanted package, the names by which code reaches it: its own, and those of all that need it."""
    is_node, needed_by, modules = manager_of(environment) == NPM, defaultdict(list), {}
    for package in packages.values():
        with suppress(OSError, ValueError):
            file, name = environment / package.metadata, canonical(package.name)
            for needed in _manifest(file).get("dependencies") or () if is_node else _requirements(file):
                needed_by[canonical(needed)].append(name)
            modules[name] = file
    found = {}
    for name in wanted:
        reached = [canonical(name)]
        for known in reached:  # the list grows as it is read
            reached += [other for other in dict.fromkeys(needed_by[known]) if other not in reached]
        # A project imports the packages at the top of the tree, which nothing else needs.
        importers = [reached[0], *sorted(reached[1:], key=lambda other: bool(needed_by[other]))[:_MOST_IMPORTERS]]
        names = (_modules(modules[other]) if other in modules and not is_node else [other] for other in importers)
        found[name] = list(dict.fromkeys(module for group in names for module in group))
    return found


def canonical(name: str) -> str:
    """Return a package's name as every spelling of it comes out.

    >>> canonical("Typing_Extensions"), canonical("@babel/core")
    ('typing-extensions', '@babel/core')
    """
    return re.sub(r"[-_.]+", "-", name).lower()


def _is_environment(place: Path) -> bool:
    try:
        if place.name == "node_modules":
            return place.is_dir() and place.parent.name != "node_modules"
        return (place / "pyvenv.cfg").is_file() or (place / "conda-meta").is_dir()
    except (OSError, ValueError):
        return False


def _site_packages(environment: Path) -> list[Path]:
    return [folder for pattern in _SITE_PACKAGES for folder in environment.glob(pattern)]


def _python_packages(environment: Path) -> Iterator[tuple[str, Installed]]:
    for folder in _site_packages(environment):
        for metadata in sorted([*folder.glob("*.dist-info"), *folder.glob("*.egg-info")])[:_MOST_PACKAGES]:
            name, version, *_ = [*metadata.stem.split("-"), ""]
            if version:
                yield canonical(name), Installed(canonical(name), version, metadata.relative_to(environment).as_posix())


def _node_packages(environment: Path, earlier: Inventory) -> Iterator[tuple[str, Installed]]:
    # pnpm links the packages that the project does not name itself into a folder of its own.
    folders, count = ["", ".pnpm/node_modules/"], 0
    for folder in folders:  # the list grows as it is read
        for name in _entries(environment / folder):
            key, count = folder + name, count + 1
            if count > _MOST_PACKAGES:
                return
            if name.startswith("@"):
                folders.append(f"{key}/")
                continue
            with suppress(OSError, ValueError):
                stamp = (file := environment / key / "package.json").stat().st_ctime_ns
                if (known := earlier.get(key)) and known.stamp == stamp:
                    yield key, known
                elif isinstance(version := _manifest(file).get("version"), str):
                    yield key, Installed(key.rpartition("node_modules/")[2], version, f"{key}/package.json", stamp)
                if not file.parent.is_symlink():
                    folders.append(f"{key}/node_modules/")


def _entries(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208 (much quicker)
    except OSError:
        return []


def _manifest(file: Path) -> dict[str, Any]:
    found = json.loads(file.read_bytes())
    return found if isinstance(found, dict) else {}


def _requirements(metadata: Path) -> list[str]:
    return _REQUIREMENT.findall((metadata / "METADATA").read_text("utf-8", "replace"))


def _modules(metadata: Path) -> list[str]:
    """Return the modules that a distribution installs, whose names may be nothing like its own."""
    with suppress(OSError):
        paths = (line.partition(",")[0] for line in (metadata / "RECORD").read_text("utf-8", "replace").splitlines())
        tops = (path.partition("/")[0].partition(".")[0] for path in paths if path.endswith((".py", ".so", ".pyd")))
        if names := [top for top in dict.fromkeys(tops) if top.isidentifier() and not top.startswith("_")]:
            return names[:_MOST_IMPORTERS]
    return [metadata.name.partition("-")[0]]
