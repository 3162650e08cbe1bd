"""Why something happened, and what it led to."""

from collections.abc import Callable

from graphmem.memory._base import Base, at_least_one
from graphmem.model import Impact, Trace


class Causes(Base):
    def trace_cause(
        self, question: str, k: int = 5, step: str | None = None, session: str | None = None, error: str | None = None
    ) -> Trace:
        """Find the steps that caused what the question asks about.

        Args:
            question: In plain words, such as "why is the staging deploy failing?".
            k: How many suspects go in `causes`.
            step: The symptom's id, if it is known.
            session: Look for the symptom in this session only. Its causes may lie in any.
            error: The error's text, if it showed somewhere that was not recorded.
        """
        from graphmem.trace import judge, why

        at_least_one(k)
        asked = why.Question(question.encode(errors="replace").decode(), step, session, error, self._project)
        with self._graph() as graph:
            trace = why.trace_cause(graph, asked, k, self._embedder)
        return judge.judged(trace, self._llm, k) if self._llm else trace

    def verify(
        self,
        trace: Trace,
        run: str,
        *,
        timeout: float = 300,
        max_runs: int = 40,
        progress: Callable[[str], None] | None = None,
    ) -> Trace:
        """Prove a trace's cause by replay, in a temporary copy of the watched folder. The copy is no sandbox.

        Args:
            run: The shell command that shows the symptom. No other is ever run.
            timeout: Seconds for each run.
            progress: Is told what each run tries.
        """
        from graphmem.replay.verify import verify

        return verify(self._journal, trace, run, timeout, max_runs, progress)

    def trace_effect(self, source: str) -> Impact:
        """Find what a step, given by its id, or a resource, given by its name, went on to affect."""
        from graphmem.trace.forward import trace_effect

        with self._graph() as graph:
            return trace_effect(graph, source, self._project)
