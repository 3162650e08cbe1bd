"""Tell what an agent did in a few lines, then ask why it went wrong."""

from itertools import pairwise


class Story:
    """An agent at work in one project. Each method records a step and returns it."""

    def __init__(self, memory, project, cwd="/srv/app"):
        self.memory, self.project, self.cwd = memory, project, cwd
        self._day = 0
        self.next_day()

    def next_day(self):
        self._day += 1
        self.session = self.memory.session(f"{self.project} day {self._day}", project=self.project)

    def user(self, text):
        return self.session.say("user", text)

    def agent(self, text):
        return self.session.say("assistant", text)

    def call(self, tool, args, observation="", **more):
        return self.session.record(tool, args, observation, **{"cwd": self.cwd} | more)

    def run(self, command, output="", exit_code=0, **more):
        return self.call("Bash", {"command": command}, output, exit_code=exit_code, **more)

    def fail(self, command, output, **more):
        return self.run(command, output, exit_code=1, **more)

    def show(self, files):
        for path, text in files.items():
            self.run(f"cat {path}", text)

    def write(self, path, text):
        return self.call("Write", {"file_path": f"{self.cwd}/{path}", "content": text}, "File written.")

    def edit(self, path, old, new):
        args = {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}
        return self.call("Edit", args, f"The file {path} has been updated.")

    def decoy(self):
        """An innocent change. Made after the cause, it is what blaming the latest change would pick."""
        return self.edit("tools/banner.py", "WIDTH = 72", "WIDTH = 80")

    def why(self, symptom, question="why did this fail?", **more):
        trace = self.memory.trace_cause(question, step=symptom.id, **more)
        assert_chains_are_whole(trace)
        return trace


def suspects(trace):
    return [cause.step for cause in trace.causes + trace.runners_up]


def assert_blames(trace, step):
    """The step comes first, and by its score: winning a tie is luck."""
    ranked = trace.causes + trace.runners_up
    leaders = [cause.step.id for cause in ranked if cause.score >= ranked[0].score]
    assert leaders == [step.id], f"expected {step!r} alone to lead\n{trace.to_prompt()}"


def assert_chains_are_whole(trace):
    """Each chain leads from its suspect to the symptom without a gap, and every link says why it holds."""
    for cause in trace.causes:
        assert cause.chain[0].source == cause.step.id, cause.chain
        assert cause.chain[-1].target == trace.symptom.id, cause.chain
        assert all(first.target == second.source for first, second in pairwise(cause.chain)), cause.chain
        assert all(link.evidence for link in cause.chain), cause.chain


# A small service. Its check reaches the settings only through an import, and its failure names neither.
SETTINGS = "HOST = 'db'\nPOOL = 24\nLABEL = 'shop'\n"
SERVICE = {
    "check.py": "from boot import ready\n\nprint('ready' if ready() else 'gave up')\nraise SystemExit(not ready())\n",
    "boot.py": "import settings\n\n\ndef ready():\n    return settings.POOL >= 12\n",
    "settings.py": SETTINGS,
}


def start_service(story):
    story.show(SERVICE)
    return story.run("python check.py", "ready")


def shrink_pool(story):
    return story.edit("settings.py", "POOL = 24", "POOL = 6")


def fail_check(story):
    return story.fail("python check.py", "gave up")


def broken_service(story):
    """Returns the cause and the symptom."""
    start_service(story)
    cause = shrink_pool(story)
    story.decoy()
    return cause, fail_check(story)


def traceback(error, *frames):
    """Python's, from frames of (path, line number, source), outermost first."""
    lines = (f'  File "{path}", line {number}, in <module>\n    {source}\n' for path, number, source in frames)
    return f"Traceback (most recent call last):\n{''.join(lines)}{error}"
