"""Demand paging: cold results leave a conversation for the journal, and stubs say how to get them back."""

from graphmem.context.paging.paging import Paged, page, paged

__all__ = ["Paged", "page", "paged"]
