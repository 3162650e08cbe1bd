"""Prints all that is public, a line each. After adding to it:

python tests/interface/listing.py > tests/interface/current.txt
"""

import inspect
import re
from tempfile import TemporaryDirectory
from typing import get_args

from pydantic import BaseModel
from typer.main import get_command

import graphmem
import graphmem.model
from graphmem.cli._app import _build
from graphmem.model.filters import Filters
from graphmem.model.step import Timeline


def listing():
    lines = {f"{module.__name__}.{name}" for module in (graphmem, graphmem.model) for name in module.__all__}
    exported = [getattr(module, name) for module in (graphmem, graphmem.model) for name in module.__all__]
    for kind in _with_their_parts([*exported, Timeline]):
        lines |= {f"{kind.__name__}.{field}" for field in getattr(kind, "model_fields", ())}
        lines |= {signature(f"{kind.__name__}.{name}", member) for name, member in members(kind).items()}
    lines.add(signature("Memory", graphmem.Memory.__init__))
    lines |= {f"filter {name}" for name in Filters.__annotations__}
    lines |= {f"verdict {name}" for name in get_args(graphmem.model.Verdict)}
    for name, command in commands().items():
        lines.add(f"$ graphmem {name}")
        lines |= {f"$ graphmem {name} {flag}" for option in command.params for flag in option.opts if flag[0] == "-"}
    with TemporaryDirectory() as folder, graphmem.Memory(folder) as memory:
        lines |= {signature(f"tool {tool.__name__}", tool) for tool in memory.tools(cypher=True, write=True)}
    return sorted(lines)


def commands():
    return get_command(_build("")).commands


def members(kind):
    """The public methods and properties that graphmem defines."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("graphmem")]
    return {
        name: member
        for base in own
        for name, member in vars(base).items()
        if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property))
    }


def _with_their_parts(kinds):
    for kind in kinds:
        yield from _with_their_parts(get_args(kind))
        if inspect.isclass(kind) and kind.__module__.startswith("graphmem"):
            yield kind
            if issubclass(kind, BaseModel):
                yield from _with_their_parts(field.annotation for field in kind.model_fields.values())


def signature(name, member):
    if isinstance(member, property):
        return name
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(member).parameters.values()]
    return name + re.sub(r"^\(self(, )?", "(", str(inspect.Signature(parameters)))


if __name__ == "__main__":
    print(*listing(), sep="\n")
