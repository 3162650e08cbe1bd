"""Kuzu, or its maintained fork `ladybug`: where Kuzu is not installed, or where `GRAPHMEM_ENGINE` names it."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from graphmem.errors import BadInput

NAME = os.environ.get("GRAPHMEM_ENGINE") or ("kuzu" if find_spec("kuzu") else "ladybug")
if NAME not in ("kuzu", "ladybug") or not find_spec(NAME):
    raise BadInput(f"GRAPHMEM_ENGINE must be kuzu or ladybug, whichever is installed, not {NAME!r}")

if TYPE_CHECKING:
    import kuzu as engine
else:
    engine = import_module(NAME)

__all__ = ["NAME", "engine"]
