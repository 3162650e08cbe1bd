"""Settings for the environment that TOOLSHED_ENV names."""

import os
import tomllib
from pathlib import Path


def load(file):
    own = tomllib.loads(Path("config", file).read_text())
    inherited = load(own.pop("extends")) if "extends" in own else {}
    return {name: inherited.get(name, {}) | own.get(name, {}) for name in inherited | own}


settings = load(os.environ.get("TOOLSHED_ENV", "base") + ".toml")
