"""Each kind of sandbox, against files, processes and loopback servers that the test sets up."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from watched import fingerprint

from graphmem import GraphmemError
from graphmem.proof.sandbox import runner, seatbelt
from graphmem.proof.sandbox.policy import Policy
from graphmem.proof.sandbox.runner import Sandbox, SandboxKind


@pytest.fixture
def policy(tmp_path):
    for name in ("copy", "original", "view", "temporary", "outside", "home"):
        (tmp_path / name).mkdir()
    (tmp_path / "outside/data").write_text("only copy\n")
    (tmp_path / "original/name").write_text("original\n")
    (tmp_path / "copy/name").write_text("copy\n")
    copy, original, view, temporary = (str(tmp_path / name) for name in ("copy", "original", "view", "temporary"))
    return Policy(copy, original, view, (temporary,), network=False)


@pytest.fixture(params=runner.KINDS)
def run(request, policy, tmp_path):
    def run(command, seconds=60, **changes):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
        return Sandbox(request.param, policy._replace(**changes)).run(command, environment, seconds)

    if (probe := run("true")).status != 0:
        pytest.skip(f"this machine has no {request.param}: {probe.output}")
    run.kind = request.param
    return run


def python(code):
    return shlex.join([sys.executable, "-S", "-c", f"import os, socket\n{code}"])


def test_the_command_works_in_the_copy_and_its_temporary_folder(run, tmp_path):
    moves = (
        f"mkdir d && mv name d && chmod +x d/name && touch -t 200101010000 d/name && cp -p d/name {tmp_path}/temporary"
    )
    done = run(f"{moves} && echo out > /dev/stdout && echo error > /dev/stderr && yes | head -1 > /dev/null; exit 3")
    assert done == (3, "out\nerror\n")
    assert (tmp_path / "temporary/name").read_text() == (tmp_path / "copy/d/name").read_text() == "copy\n"


def test_nothing_outside_can_be_changed(run, tmp_path):
    (tmp_path / "copy/link").symlink_to(tmp_path / "outside")
    places = [tmp_path / name for name in ("outside", "original", "home")]
    before = list(map(fingerprint, places))
    attempts = [
        "echo x >> link/data",
        "chmod 777 link/data",
        "touch link/data",
        "ln link/data hard && echo x >> hard",
        python("os.truncate('link/data', 0)"),
        python("os.fchmod(os.open('link/data', os.O_RDONLY), 0)"),
        "mv link/data taken",
        "rm -r ../outside/data ../original/name ../view/name",
        "mkdir ~/cache ../outside/new",
    ]
    assert run("; ".join([*attempts, "echo finished"])).output.endswith("finished\n")
    assert list(map(fingerprint, places)) == before


def test_one_more_folder_can_be_opened(run, policy, tmp_path):
    assert run("echo x > ../outside/new", writable=(*policy.writable, str(tmp_path / "outside"))).status == 0
    assert (tmp_path / "outside/new").exists()


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "abstract"])
def test_a_running_service_is_reached_only_when_the_network_is_opened(run, kind):
    if kind == "abstract" and sys.platform != "linux":
        pytest.skip("only Linux has abstract sockets")
    family = socket.AF_INET if kind in ("tcp", "udp") else socket.AF_UNIX
    style = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    with tempfile.TemporaryDirectory() as short, socket.socket(family, style) as server:
        server.bind({"unix": f"{short}/s", "abstract": f"\0{short}"}.get(kind, ("127.0.0.1", 0)))
        server.setblocking(False)
        if kind != "udp":
            server.listen()
        hears = (lambda: server.recv(1)) if kind == "udp" else (lambda: server.accept()[0].close())
        client = python(f"s = socket.socket({family}, {style}); s.connect({server.getsockname()!r}); s.send(b'x')")
        run(client)
        with pytest.raises(BlockingIOError):
            hears()
        assert run(client, network=True, writable=(short,)).status == 0
        hears()


def test_the_users_processes_cannot_be_signalled_and_its_own_can(run):
    with subprocess.Popen(["sleep", "60"]) as service:
        done = run(f"kill {service.pid}; sleep 60 & kill $! && echo stopped its own")
        is_running = service.poll() is None
        service.kill()
    assert is_running and "stopped its own" in done.output


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow a daemon")
@pytest.mark.parametrize(("ending", "status"), [("sleep 60", None), ("true", 0)])
def test_no_daemon_outlives_the_run(run, tmp_path, ending, status):
    name = f"{tmp_path}/daemon"
    daemon = f"setsid env -i bash -c ': > started; exec -a {name} sleep 60' > /dev/null 2>&1 &"
    assert run(f"{daemon} until [ -e started ]; do sleep 0.01; done; {ending}", 60 if status == 0 else 3)[0] == status
    assert (tmp_path / "copy/started").exists()
    assert name not in subprocess.check_output(["ps", "-eww", "-o", "args="], text=True)


def test_a_flood_of_output_keeps_its_ends(run):
    output = run("echo first; yes | head -c 3000000; echo last").output
    assert output.startswith("first\n") and output.endswith("last\n") and len(output) == 400_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has namespaces")
@pytest.mark.parametrize("run", [SandboxKind.NAMESPACES], indirect=True)
def test_namespaces_give_the_originals_path_a_loopback_and_a_throwaway_home(run, policy):
    serve = python("s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())")
    done = run(f"pwd && cat {policy.original}/name ../view/name && {serve} && echo x > ~/log && cat ~/log")
    assert done == (0, f"{policy.original}\ncopy\noriginal\nx\n")
    assert run(f"umount {policy.original} || mount -o remount,rw / || cat ~/log").status != 0


def test_with_no_sandbox_the_error_says_why_and_names_the_way_round(policy, monkeypatch):
    monkeypatch.setattr(runner, "KINDS", [SandboxKind.SEATBELT])
    monkeypatch.setattr(seatbelt, "_PROGRAM", str(Path(policy.copy, "missing")))
    with pytest.raises(GraphmemError, match=r"nothing was run.*sandbox-exec: .*No such file.*--no-sandbox"):
        Sandbox.strongest(policy)


def test_a_path_stays_out_of_the_macos_profile(policy):
    odd = '/a") (allow default) ("'
    words = seatbelt.command_line(policy._replace(copy=odd), ["true"])
    assert odd not in words[2] and f"-DFOLDER0={odd}" in words
    assert "(deny network*)" in words[2]
    assert "network" not in seatbelt.command_line(policy._replace(network=True), ["true"])[2]
