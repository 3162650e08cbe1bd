"""The dictionaries and sets that hold a project's state between steps. They are loaded an entry at a time."""

from typing import Protocol, TypeVar

Value = TypeVar("Value")


class DictTable(Protocol[Value]):
    """Values by name. A value that was fetched may be changed in place."""

    def get(self, name: str) -> Value | None: ...

    def __getitem__(self, name: str) -> Value: ...

    def __contains__(self, name: str) -> bool: ...

    def __setitem__(self, name: str, value: Value) -> None: ...

    def setdefault(self, name: str, value: Value) -> Value: ...

    def pop(self, name: str) -> Value: ...


class SetTable(Protocol[Value]):
    """Sets by name, which only grow."""

    def add(self, name: str, member: Value) -> bool:
        """Add a member to a set, and return whether it is new there."""

    def __getitem__(self, name: str) -> list[Value]: ...


class TableFactory(Protocol):
    def dict_table(self, name: str, kind: type[Value]) -> DictTable[Value]: ...

    def set_table(self, name: str, kind: type[Value]) -> SetTable[Value]: ...
