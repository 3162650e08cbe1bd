"""Notes which lines of the project's functions Python executes. The project's own Python imports it as it starts.

That may be any Python 3, so this module uses no newer syntax, and nothing of graphmem.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_IS_FUNCTION = 1  # CO_OPTIMIZED. A module's or a class's body runs whether or not it matters, so it is left out


def _trace(project: str, reports: str) -> None:
    import atexit
    import threading

    executed: dict[str, set[int] | None] = {}  # None for a file outside the project

    def on_line(frame: "FrameType", event: str, argument: object) -> "Any":
        executed[frame.f_code.co_filename].add(frame.f_lineno)  # type: ignore[union-attr]
        return on_line

    def on_call(frame: "FrameType", event: str, argument: object) -> "Any":
        name = frame.f_code.co_filename
        if name not in executed:
            path = os.path.realpath(name)
            is_own = path.startswith(project + os.sep) and "site-packages" not in path and not name.startswith("<")
            executed[name] = set() if is_own else None
        return on_line if executed[name] is not None and frame.f_code.co_flags & _IS_FUNCTION else None

    def report() -> None:
        is_whole = sys.gettrace() is on_call  # else a coverage tool or a debugger took over
        sys.settrace(None)
        if is_whole:
            import json

            lines = {os.path.realpath(name): list(found) for name, found in list(executed.items()) if found is not None}
            with open(os.path.join(reports, "python-" + os.urandom(8).hex() + ".json"), "w") as file:  # noqa: PTH118, PTH123
                json.dump(lines, file)

    atexit.register(report)
    threading.settrace(on_call)
    sys.settrace(on_call)


def _load_the_hidden_sitecustomize() -> None:
    """Run the `sitecustomize` that this one stands in front of, if there is one."""
    here = os.path.dirname(__file__)  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if entry != here]
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = own


if __name__ == "sitecustomize":
    _load_the_hidden_sitecustomize()
    _trace(os.environ["GRAPHMEM_TRACED_PROJECT"], os.environ["GRAPHMEM_TRACE_REPORTS"])
