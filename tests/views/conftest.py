import shutil

import pytest

from graphmem import Memory
from graphmem.packs import shipped


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("demo")) as memory:
        memory.ingest(shipped("data") / "demo.jsonl")
        yield memory


@pytest.fixture(scope="session")
def trace(demo):
    return demo.trace_cause("why is the staging deploy failing?")


# Not for the whole run: while Playwright is open, its event loop keeps other tests from starting theirs.
@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails the test if what it shows asks for anything from a network."""
    page, requests = browser.new_page(offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
