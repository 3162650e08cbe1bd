"""A step as linking needs it: its effects, and its record without the long texts."""

import zlib
from dataclasses import dataclass, replace
from typing import cast

from graphmem.effects.extract import effects_of
from graphmem.effects.rules import Rules
from graphmem.effects.steps import origin_of
from graphmem.errors import tolerated
from graphmem.model.effect import Effects, Saw
from graphmem.record import Record
from graphmem.world import packing

_FEW_LINES = 20


@dataclass
class ExtractedStep:
    id: str
    session: str
    given_project: str
    time: str | None
    role: str | None
    tool: str | None
    is_request: bool  # a person's message
    cwd: str
    parent: str | None
    caused_by: list[str]
    effects: Effects
    left_out: int | None = None  # a checksum of the lines that `abridged` took from the effects

    @classmethod
    def of(cls, record: Record, rules: Rules) -> "ExtractedStep":
        effects = Effects()
        with tolerated(record["id"]):
            effects = effects_of(record, rules)
        return cls(
            id=record["id"],
            session=record["session"],
            given_project=record.get("project", ""),
            time=record.get("time"),
            role=record.get("role"),
            tool=record.get("tool"),
            is_request="role" in record and origin_of(record) == "person",
            cwd=record.get("cwd", ""),
            parent=record.get("parent"),
            caused_by=record.get("caused_by", []),
            effects=effects,
        )

    def abridged(self) -> "ExtractedStep":
        """Return the step without the lines of files that it showed, if they are many. The journal has them too."""
        operations = self.effects.operations
        seen = [saw for saw in operations if isinstance(saw, Saw)]
        if sum(len(saw.numbered) + len(saw.unplaced) for saw in seen) <= _FEW_LINES:
            return self
        texts = (text for saw in seen for text in (str([*saw.numbered]), *saw.numbered.values(), *saw.unplaced))
        checksum = zlib.crc32("\n".join(texts).encode(errors="replace"))
        kept = [Saw(one.path, whole=one.whole) if isinstance(one, Saw) else one for one in operations]
        return replace(self, effects=replace(self.effects, operations=kept), left_out=checksum)

    def packed(self) -> bytes:
        return zlib.compress(packing.pack(self), 1)

    @staticmethod
    def unpacked(stored: bytes) -> "ExtractedStep":
        return cast(ExtractedStep, packing.unpack(zlib.decompress(stored)))
