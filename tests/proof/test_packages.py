"""A package's version as the cause, with real npm and pip, and a registry that the test serves on loopback."""

import io
import json
import shutil
import tarfile
import threading
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from watched import Agent, answer, fingerprint

RATES = {"1.0.0": 2, "2.0.0": 3}


@pytest.fixture
def registry(tmp_path, monkeypatch):
    (folder := tmp_path / "registry").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        npm = {"registry": url, "cache": tmp_path / "cache", "audit": "false", "update_notifier": "false"}
        for name, value in npm.items():
            monkeypatch.delenv(f"NPM_CONFIG_{name.upper()}", raising=False)
            monkeypatch.setenv(f"npm_config_{name}", str(value))
        for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": url, "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        yield folder, url
        server.shutdown()


def publish_to_npm(folder, url, name):
    versions = {}
    for version, rate in RATES.items():
        about = {"name": name, "version": version}
        with tarfile.open(folder / f"{name}-{version}.tgz", "w:gz") as archive:
            for file, text in (("package.json", json.dumps(about)), ("index.js", f"module.exports = {rate}")):
                (entry := tarfile.TarInfo(f"package/{file}")).size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        versions[version] = about | {"dist": {"tarball": f"{url}/{name}-{version}.tgz"}}
    (folder / name).write_text(json.dumps({"name": name, "versions": versions, "dist-tags": {"latest": "2.0.0"}}))


def publish_wheels(folder):
    for version, rate in RATES.items():
        with zipfile.ZipFile(folder / f"rates-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("rates.py", f"CARD = {rate}\n")
            info = f"rates-{version}.dist-info"
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: rates\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")


def check_both_ways(agent, command, undo):
    walked = agent.memory.trace_cause("", step=agent.run(command).id)
    before = fingerprint(agent.folder)
    untried = agent.memory.verify(walked, command)
    assert untried.verdict == "uncertain" and undo in untried.next_checks[0], untried.reason
    trace = agent.memory.verify(walked, command, download=True)
    assert answer(trace) == ("proven", "upgrade"), trace.reason
    assert (trace.causes[0].diff.removed, trace.causes[0].diff.added) == (("rates 1.0.0",), ("rates 2.0.0",))
    assert undo in trace.next_checks[0] and "other" not in trace.next_checks[0]
    assert fingerprint(agent.folder) == before


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_one_npm_package_of_an_upgrade_is_proven(memory, tmp_path, registry):
    for name in ("rates", "other"):
        publish_to_npm(*registry, name)
    files = {"package.json": "{}", "check.js": "require('assert').equal(require('rates'), 2)\n"}
    agent = Agent(memory, tmp_path / "shop", files)
    agent.run("npm install rates@1.0.0 other@1.0.0")
    assert agent.run("node check.js").outcome == "ok"
    agent.run("npm install rates@latest other@latest", id="upgrade")
    check_both_ways(agent, "node check.js", "rates@1.0.0")


def test_a_python_package_is_proven(memory, tmp_path, registry):
    publish_wheels(registry[0])
    venv.create(tmp_path / "shop/.venv", symlinks=True, with_pip=True)
    agent = Agent(memory, tmp_path / "shop", {"check.py": "import rates\nassert rates.CARD == 2\n"})
    agent.run(".venv/bin/pip install -q rates==1.0.0")
    assert agent.run(".venv/bin/python check.py").outcome == "ok"
    agent.run(".venv/bin/pip install -qU rates", id="upgrade")
    check_both_ways(agent, ".venv/bin/python check.py", "pip install rates==1.0.0")
