"""An agent that really does what it records, in a watched folder."""

import os
import subprocess

from readable import readable_bytes

GIT = "git -c user.name=dev -c user.email=dev@example.com"


class Agent:
    def __init__(self, memory, folder, files=None, session="work"):
        self.memory, self.folder = memory, folder
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (files or {}).items():
            self.put(name, text)
        self.begin(session)

    def begin(self, session):
        self.session = self.memory.session(session, watch=self.folder)

    def put(self, name, text):
        """As somebody else would: no step says so."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        if isinstance(text, str) and text.startswith("#!"):
            file.chmod(0o755)

    def quietly(self, command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(["bash", "-c", command], cwd=self.folder, errors="replace", **pipes)

    def run(self, command, id=None):
        done = self.quietly(command)
        return self.session.record("bash", {"command": command}, done.stdout, done.returncode, cwd=self.folder, id=id)

    def write(self, name, text, id=None):
        self.put(name, text)
        return self.session.record("write_file", {"path": name, "content": text}, "ok", cwd=self.folder, id=id)

    def edit(self, name, old, new, id=None):
        text = (self.folder / name).read_text()
        assert old in text
        self.put(name, text.replace(old, new, 1))
        return self.session.record("edit_file", {"path": name, "old": old, "new": new}, "ok", cwd=self.folder, id=id)


def fingerprint(folder):
    """Changes if anything in the folder is written, even with the same bytes."""
    paths = [folder, *folder.rglob("*")]
    return {path: (found.st_mtime_ns, found.st_ctime_ns, found.st_size) for path in paths if (found := path.lstat())}


def all_bytes(folder):
    """Every file in a memory's folder, and every object in its snapshots unpacked."""
    parts = [readable_bytes(file) for file in folder.rglob("*") if file.is_file()]
    for head in folder.glob("snapshots/*/*/HEAD"):
        command = ["git", "--git-dir", head.parent, "cat-file", "--batch-all-objects", "--batch"]
        clean = {"PATH": os.environ["PATH"]}
        parts.append(subprocess.run(command, capture_output=True, check=True, env=clean).stdout)
    return b"\n".join(parts)


def answer(trace):
    """The verdict, with the steps that are proven."""
    causes = trace.causes + trace.runners_up
    proven = (cause.step.id for cause in causes if any(link.kind == "proven" for link in cause.chain))
    return trace.verdict, *dict.fromkeys(proven)
