"""What an import did."""

from pydantic import BaseModel, ConfigDict


class Skipped(BaseModel):
    """A file, or a part of one, that was not imported."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    path: str
    place: str | None = None
    """Such as "line 12". None when the whole file was skipped."""
    reason: str

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.path, self.place, self.reason]))


class Report(BaseModel):
    """The result of `Memory.ingest`."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    added: int = 0
    """New steps."""
    completed: int = 0
    """Known steps that gained something, such as a result that came late."""
    formats: dict[str, int] = {}
    """How many files were read in each format, whether or not they held anything new."""
    skipped: list[Skipped] = []
