"""Bounds the work of following a program from a transcript, where a few lines can ask for any amount."""


class Spent(Exception):
    """The program is far beyond anything that is written by hand."""


class Budget:
    """Counts work and not time, so that a step has the same effects on every machine."""

    def __init__(self) -> None:
        self._left = 5_000_000  # characters made

    def step(self) -> None:
        self.spend(100)

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise Spent
