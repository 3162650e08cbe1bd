import pytest


@pytest.fixture
def tell(memory):
    """Says each text on a day of its own in March 2025, and returns the texts of the facts that then hold."""
    days = iter(range(1, 32))

    def tell(*texts):
        for text in texts:
            day = next(days)
            memory.session(f"day {day}").say("user", text, time=f"2025-03-{day:02}T09:00:00Z", id=f"m{day}")
        return [fact.text for fact in reversed(memory.facts(k=None))]

    return tell
