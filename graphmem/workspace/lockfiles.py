"""Read the versions that a lock file pins."""

import json
import re
from collections import defaultdict

from graphmem.workspace.diffs import decoded
from graphmem.workspace.installed import NPM, PYTHON, canonical

_TOML_PACKAGE = r'^name = "([^"]+)"\nversion = "([^"]+)"'
_PATTERNS = {
    "uv.lock": (PYTHON, _TOML_PACKAGE),
    "poetry.lock": (PYTHON, _TOML_PACKAGE),
    "pdm.lock": (PYTHON, _TOML_PACKAGE),
    "pylock.toml": (PYTHON, _TOML_PACKAGE),
    "requirements.txt": (PYTHON, r"^[ \t]*([A-Za-z0-9][\w.-]*)(?:\[[^\]\n]*\])? *== *([\w.!+-]+)"),
    "Cargo.lock": ("cargo", _TOML_PACKAGE),
    "yarn.lock": (NPM, r'^"?(@?[^@\s"]+)@.*:\n +version:? "?([^"\s]+)'),
    "pnpm-lock.yaml": (NPM, r"^  '?/?(@?[^@\s']+)@(\d[^\s:'(]*)"),
}
_JSON = {"package-lock.json": NPM, "npm-shrinkwrap.json": NPM, "Pipfile.lock": PYTHON}
NAMES = (*_PATTERNS, *_JSON)
MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml", "Pipfile")  # people and installers both write these
WRITTEN = tuple(name for name in NAMES if name != "requirements.txt")  # by installers, not by people


def manager_of(name: str) -> str:
    return _JSON.get(name) or _PATTERNS[name][0]


def pinned(name: str, data: bytes) -> dict[str, set[str]]:
    r"""Return each package's versions in the lock file of this name. A file that cannot be read pins nothing.

    >>> pinned("requirements.txt", b"PyYAML==6.0.1  # via app\nrich>=13\n")
    {'pyyaml': {'6.0.1'}}
    """
    text, found = "\n".join((decoded(data) or "").splitlines()), defaultdict(set)
    pairs = _from_json(text) if name in _JSON else re.findall(_PATTERNS[name][1], text, re.MULTILINE)
    for package, version in pairs:
        found[canonical(package) if manager_of(name) == PYTHON else package].add(version)
    return dict(found)


def _from_json(text: str) -> list[tuple[str, str]]:
    try:
        lock = json.loads(text)
        entries = lock.get("packages") or lock.get("dependencies") or lock.get("default", {}) | lock.get("develop", {})
        return [
            (path.rpartition("node_modules/")[2], entry["version"].removeprefix("=="))
            for path, entry in entries.items()
            if path and "version" in entry
        ]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return []
