"""A real git repository in which an agent, a colleague and a person at the keyboard all work."""

import os
import subprocess
from datetime import UTC, datetime, timedelta


class Repo:
    """Its clock moves on by a minute at each action, and dates the commits, the files and the steps."""

    def __init__(self, memory, folder, files=None, init=True):
        self.memory, self.folder, self.now = memory, folder, datetime(2025, 3, 3, 9, tzinfo=UTC)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (files or {}).items():
            self.put(name, text)
        if init:
            self.sh("git init -qb main")
            self.commit("Start")
        self.session = memory.session("work") if memory else None

    def tick(self):
        self.now += timedelta(minutes=1)
        return self.now

    def sh(self, command, user="dev", check=True):
        who = {"NAME": user, "EMAIL": f"{user}@example.com", "DATE": self.tick().isoformat()}
        git = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
        alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_EDITOR": "true", "PYTHONDONTWRITEBYTECODE": "1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        done = subprocess.run(["bash", "-c", command], cwd=self.folder, env=os.environ | git | alone, **pipes)
        assert not (check and done.returncode), done.stdout
        return done

    def put(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(file, (self.tick().timestamp(),) * 2)

    def by_hand(self, name, old, new):
        data = (self.folder / name).read_bytes()
        assert old.encode() in data
        self.put(name, data.replace(old.encode(), new.encode(), 1))

    def commit(self, message, user="dev"):
        return self.sh(f"git add -A && git commit -qm '{message}' && git rev-parse HEAD", user).stdout.strip()

    def record(self, tool, args, observation="ok", exit_code=None):
        return self.session.record(tool, args, observation, exit_code, cwd=self.folder, time=self.tick()).id

    def edit(self, name, old, new):
        self.by_hand(name, old, new)
        return self.record("edit_file", {"path": name, "old": old, "new": new})

    def write(self, name, text):
        self.put(name, text)
        return self.record("write_file", {"path": name, "content": text})

    def run(self, command):
        done = self.sh(command, check=False)
        return self.record("bash", {"command": command}, done.stdout, done.returncode)
