import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
# What an installer's script does, after making sure that nothing comes from the checkout.
SCRIPT = """
import importlib.metadata, sys
import graphmem
site = sys.argv.pop(1)
assert graphmem.__file__.startswith(site), graphmem.__file__
[wheel] = importlib.metadata.distributions(path=[site])
sys.exit(wheel.entry_points["graphmem"].load()())
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The wheel, unpacked. Its dependencies come from this environment."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, CHECKOUT], check=True)
    [wheel] = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_runs_the_demo_from_another_folder(site, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, site, "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert "KeyError: 'barcode'" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_the_wheel_has_every_file_that_the_code_reads(site):
    def files(folder):
        return {file.relative_to(folder) for file in folder.rglob("*.*") if "__pycache__" not in file.parts}

    assert files(CHECKOUT / "graphmem") <= files(site / "graphmem")
    for shipped in ("extractors", "queries"):
        assert files(CHECKOUT / shipped) == files(site / "graphmem/shipped" / shipped)
