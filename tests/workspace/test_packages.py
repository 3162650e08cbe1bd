"""Installed packages' versions, read from their metadata."""

import json
import os
import shutil

import pytest

from graphmem import Memory
from graphmem.workspace.history import revisions
from graphmem.workspace.lockfiles import pinned
from graphmem.workspace.packages import package_changes
from tests.repositories import Repo

FILES = {
    "app.js": "const client = require('client')\nclient.get()\n",
    "app.py": "import fetcher\n\nprint(fetcher.get())\n",
    ".gitignore": ".venv/\nnode_modules/\n",
}
FAILURE = 'Traceback (most recent call last):\n  File "app.py", line 3, in <module>\nTypeError: bad value\n'


@pytest.fixture
def repo(tmp_path):
    with Memory(tmp_path / "memory") as memory:
        repo = Repo(memory, tmp_path / "shop", FILES)
        repo.put(".venv/pyvenv.cfg", "")
        pip(repo, "Web_Fetcher", "1.0", module="fetcher", needs="wire")
        pip(repo, "wire", "1.0")
        pip(repo, "paint", "1.0")
        yield repo


def pip(repo, name, version, module=None, needs=None):
    site = repo.folder / ".venv/lib/python3.12/site-packages"
    for old in site.glob(f"{name}-*"):
        shutil.rmtree(old)
    folder = site / f"{name}-{version}.dist-info"
    requires = f"Requires-Dist: {needs} (>=1)\n" if needs else ""
    repo.put(folder / "METADATA", f"Name: {name}\n{requires}Requires-Dist: paint; extra == 'cli'\n")
    repo.put(folder / "RECORD", f"{module or name}/__init__.py,,\n{folder.name}/METADATA,,\n")
    os.utime(folder, (repo.now.timestamp(),) * 2)


def npm(repo, name, version, **needs):
    repo.put(f"node_modules/{name}/package.json", json.dumps({"version": version, "dependencies": needs}))


def lock(**versions):
    packages = {f"node_modules/{name}": {"version": version} for name, version in versions.items()}
    return json.dumps({"packages": {"": {"version": "1"}} | packages}, indent=2)


def changes(repo):
    return [(c.step, c.manager, c.name, c.old, c.new) for c in package_changes(repo.memory._journal, repo.folder)]


def bash(repo, command, output="", exit_code=0):
    return repo.record("bash", {"command": command}, output, exit_code)


@pytest.mark.parametrize("watched", [False, True])
def test_what_an_install_upgraded_on_the_side_is_its_change_and_a_suspect(repo, watched):
    repo.session = repo.memory.session("work", watch=repo.folder if watched else None)
    bash(repo, "python app.py", "fine")
    assert changes(repo) == []
    pip(repo, "wire", "2.0")
    pip(repo, "extra", "0.1")
    install = bash(repo, "pip install -q extra")
    pip(repo, "paint", "2.0")
    other = bash(repo, "pip install -qU paint")
    failure = bash(repo, "python app.py", FAILURE, 1)

    cause = repo.memory.trace_cause("why?", step=failure).causes[0]

    assert (cause.step.id, cause.diff.removed, cause.diff.added) == (install, ("wire = 1.0",), ("wire = 2.0",))
    assert set(changes(repo)) == {
        (install, "pip", "wire", "1.0", "2.0"),
        (install, "pip", "extra", None, "0.1"),
        (other, "pip", "paint", "1.0", "2.0"),
    }
    assert package_changes(repo.memory._journal, repo.folder)[0].environment == repo.folder / ".venv"


@pytest.mark.parametrize("watched", [False, True])
def test_an_upgrade_that_no_step_made_is_a_step_of_its_own(repo, watched):
    repo.session = repo.memory.session("work", watch=repo.folder if watched else None)
    bash(repo, "pip install -q paint")
    bash(repo, "python app.py", "fine")
    changes(repo)
    pip(repo, "wire", "2.0")
    failure = bash(repo, "python app.py", FAILURE, 1)
    assert repo.memory.trace_cause("why?", step=failure).causes[0].step.gist == "wire 1.0 → 2.0, by no recorded step"


def test_nested_and_scoped_node_packages(repo):
    for name in ("@web/client", "@web/client/node_modules/qs", "qs"):
        npm(repo, name, "6.5.0")
    changes(repo)
    npm(repo, "@web/client/node_modules/qs", "6.11.0")
    shutil.rmtree(repo.folder / "node_modules/qs")
    repo.put("node_modules/broken/package.json", "{")
    assert {change[2:] for change in changes(repo)} == {("qs", "6.5.0", "6.11.0"), ("qs", "6.5.0", None)}


@pytest.mark.parametrize("committed", [False, True])
def test_with_no_earlier_look_the_lock_file_says_what_an_audit_fix_upgraded(repo, committed):
    repo.put("package-lock.json", lock(client="1.0.0", qs="6.5.0"))
    repo.commit("Lock")
    bash(repo, "node app.js", "fine")
    npm(repo, "client", "1.0.0", qs="^6")
    npm(repo, "qs", "6.11.0")
    repo.put("package-lock.json", lock(client="1.0.0", qs="6.11.0"))
    fix = bash(repo, "npm audit fix", "changed 1 package")
    if committed:
        repo.commit("Audit", user="ann")
    failure = bash(repo, "node app.js", "app.js:2\nTypeError: bad value", 1)

    trace = repo.memory.trace_cause("why?", step=failure)

    assert (trace.causes[0].step.id, trace.causes[0].diff.added) == (fix, ("qs = 6.11.0",))
    assert changes(repo) == [(fix, "npm", "qs", "6.5.0", "6.11.0")]


def test_a_locked_version_that_is_not_the_installed_one_is_no_change(repo):
    for version in ("1.0", "2.0"):
        repo.put("requirements.txt", f"wire=={version}\n")
        repo.commit(version)
    assert changes(repo) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "qs"\nversion = "6.5.0"\n'),
        ("Cargo.lock", '[[package]]\r\nname = "qs"\r\nversion = "6.5.0"\r\n'),
        ("requirements.txt", "\ufeffQS[fast] == 6.5.0 \\\n    --hash=sha256:00\n"),
        ("yarn.lock", 'qs@^6.0.0, qs@~6.5.0:\n  version "6.5.0"\n'),
        ("yarn.lock", '"qs@npm:^6.0.0":\n  version: 6.5.0\n'),
        ("pnpm-lock.yaml", "packages:\n\n  qs@6.5.0:\n    resolution: {}\n"),
        ("Pipfile.lock", '{"default": {"qs": {"version": "==6.5.0"}}}'),
        ("package-lock.json", '{"dependencies": {"qs": {"version": "6.5.0"}}}'),
    ],
)
def test_lock_files(name, text):
    assert pinned(name, text.encode()) == {"qs": {"6.5.0"}}
    assert pinned(name, b"<<<<<<< HEAD\n[1") == {}


def test_an_installer_has_only_its_own_lines_of_the_manifest(repo):
    repo.put("package.json", '{\n"main": "a.js",\n"dependencies": {\n"qs": "^5"\n}}\n')
    repo.commit("Manifest")
    repo.by_hand("package.json", "a.js", "b.js")
    repo.by_hand("package.json", "^5", "^6")
    install = bash(repo, "npm install qs@6")
    first, second = revisions(repo.memory._journal, repo.folder, commits=0)
    assert (first.step, repo.memory.step(second.step).gist) == (install, "package.json edited by hand")
    assert b"a.js" in first.files["package.json"][1].data
