import os
from pathlib import Path

import pytest

from graphmem import Memory


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory") as memory:
        yield memory


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("GRAPHMEM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GRAPHMEM_DATA does not name the folder of public transcripts")
    return Path(folder).resolve()
