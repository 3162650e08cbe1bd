"""Answers built by hand, so that a view's tests do not depend on how the walk ranks."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from graphmem.model import Cause, Diff, History, Impact, Link, SetAside, State, Step, Trace
from graphmem.model.step import Event, Timeline
from graphmem.model.trace import Affected


def step(number, text="make", **fields):
    time = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=7 * number)
    place = {"id": f"{text}:{number}", "session": f"{text}{number // 3}", "project": text, "time": time}
    action = {"gist": text, "tool": text, "args": {text: text}, "observation": text, "origin": "agent"}
    return Step(**place | action | fields)


def chain(source, target, text, links):
    names = [source, *(f"{hop}{text}" for hop in range(links - 1)), target]
    return tuple(Link(source=a, target=b, kind="dependency", evidence=text) for a, b in pairwise(names))


def diff(text):
    return Diff(resource=text, line=3, removed=(text,), added=(f"new {text}", text), note=text)


def trace(text="make", links=(3, 1, 2, 12, 5, 4, 2), **fields):
    """Every text in it is `text`. Each suspect has a chain of so many links."""
    symptom = step(20, text, outcome="failed")
    causes = tuple(
        Cause(
            step=(suspect := step(2 + rank * 5 % 17, text)),
            score=-rank,
            chain=chain(suspect.id, symptom.id, text, count),
            diff=diff(text),
            evidence=(text,),
            uses=(text,),
            request=step(0, text, role="user", tool=None).model_copy(update={"text": text}),
        )
        for rank, count in enumerate(links)
    )
    found = {"symptom": symptom, "error": text, "last_pass": step(1, text), "first_seen": step(19, text)}
    suspects = {"causes": causes[:5], "runners_up": causes[5:], "set_aside": (SetAside(reason=text, steps=(text,)),)}
    words = {"question": text, "verdict": "uncertain", "reason": text, "blind_spots": (text,), "next_checks": (text,)}
    return Trace(**found | suspects | words | fields)


def impact(text="make", count=10):
    source = step(0, text)
    steps = [step(number, text, outcome="failed" if number == count else "ok") for number in range(1, count + 1)]
    effects = [Affected(step=each, chain=chain(source.id, each.id, text, 4)) for each in steps]
    return Impact(source=source.id, step=source, changed=(text,), effects=effects)


def history(text="make", count=10):
    states = [State(resource=text, step=step(n, text), how=text, text=text, diff=(diff(text),)) for n in range(count)]
    return History(resource=text, states=states)


def timeline(text="make", count=50):
    return Timeline(
        events=[Event(step=step(n, text), kind="fixed", changed=[text], fixed=[text]) for n in range(count)]
    )


VIEWS = {
    "trace": trace,
    "pasted error": lambda text: trace(text, symptom=None),
    "no symptom": lambda text: Trace(question=text, verdict="no_symptom", reason=text),
    "impact": impact,
    "impact of a resource": lambda text: Impact(source=text),
    "history": history,
    "state": lambda text: history(text).states[0],
    "timeline": timeline,
    "step": lambda text: step(0, text, thought=text, error=text, state={"key": text}),
}


def html(answer):
    return "<!doctype html>" + answer._repr_mimebundle_()["text/html"]
