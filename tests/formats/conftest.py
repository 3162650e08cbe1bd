from formats.fixtures import journal, new_journal, read, save  # noqa: F401
