import pytest
from watched import Agent, fingerprint

from graphmem.proof.sandbox import runner

CHECK = """#!/bin/sh
. ./app.env
[ $((POOL * WORKERS)) -ge 10 ] || { echo "error: too few connections"; exit 1; }
"""
FILES = {"check.sh": CHECK, "app.env": "NAME=shop\nPOOL=24\nWORKERS=4\n", "README.md": "A shop.\n"}


class Developer(Agent):
    def verify(self, command="./check.sh", run=None, **limits):
        """Fail, ask why, and ask for proof, which must leave the folder as it is."""
        symptom = self.run(command, id="symptom")
        self.walked = self.memory.trace_cause("why?", step=symptom.id)
        return self.verify_again(run or command, **limits)

    def verify_again(self, run="./check.sh", **limits):
        before = fingerprint(self.folder)
        trace = self.memory.verify(self.walked, run, **limits)
        assert fingerprint(self.folder) == before
        return trace


@pytest.fixture(params=runner.KINDS)
def sandbox_kind(request, monkeypatch):
    """Runs a test in each kind of sandbox that this system has."""
    monkeypatch.setattr(runner, "KINDS", [request.param])
    return request.param


@pytest.fixture
def shop(memory, tmp_path):
    """Starts work on a shop whose check needs ten connections, with these files besides."""

    def start(files=None, folder="shop"):
        return Developer(memory, tmp_path / folder, FILES | (files or {}))

    return start
