"""What graphmem raises on purpose. Each message is written for the person or model that made the call."""


class GraphmemError(Exception):
    """The base of every error that graphmem raises on purpose."""


class BadInput(GraphmemError, ValueError):
    """An argument, record, pack or query that cannot be used as it is."""


class NotFound(GraphmemError, LookupError):
    """No step, session or resource has that name."""
