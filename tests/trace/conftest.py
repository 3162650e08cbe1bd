import pytest
from stories import Story

from graphmem import Memory


@pytest.fixture(scope="session")
def shared_memory(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("stories")) as memory:
        yield memory


@pytest.fixture
def story(shared_memory, request):
    """A project of its own, in a memory that the stories share because a new graph is slow to make."""
    return Story(shared_memory, request.node.name)
