import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from real_agents import need
from sample_projects import MAVEN_REPOSITORY

FETCHED = Path(__file__).parents[2] / ".toolchains"
# Read now, as `scratch` empties the environment: how this machine reaches its package registries.
TO_REACH_REGISTRIES = {
    name: value
    for name, value in os.environ.items()
    if re.search(r"CERT|CA_BUNDLE|_PROXY$|INDEX_URL$|_REGISTRY$", name, re.IGNORECASE)
}
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


def find_program(name):
    if name.startswith("pnpm"):
        return shutil.which(FETCHED / "npm/node_modules" / name / "bin/pnpm.cjs")
    folders = [Path(sys.executable).parent, FETCHED / "conda/bin", os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


@pytest.fixture
def use_programs(scratch, tmp_path_factory):
    """Call it to put real toolchains first on PATH. The tests share their download caches."""
    caches, folder = tmp_path_factory.getbasetemp() / "caches", Path.home() / "bin"
    folder.mkdir()
    os.environ |= TO_REACH_REGISTRIES | {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "RUSTUP_HOME": RUSTUP_HOME,
        "XDG_CACHE_HOME": str(caches),
        "npm_config_cache": str(caches / "npm"),
        "npm_config_store_dir": str(caches / "pnpm"),
        "npm_config_prefer_offline": "true",
        "npm_config_audit": "false",
    }

    def use(names):
        for name in set(names):
            if name == "maven-repository":
                plugin = Path(MAVEN_REPOSITORY, "org/apache/maven/plugins/maven-surefire-plugin")
                need(plugin.exists(), "the Debian packages for Maven that .ci/run lists")
                continue
            path = need(find_program(name), f"{name}; see `make toolchains`")
            # Not a link, by which a virtual environment's Python would lose its environment.
            launcher = folder / re.sub(r"(?<=pnpm)\d+", "", name)
            launcher.write_text(f'#!/bin/sh\nexec "{path}" "$@"\n')
            launcher.chmod(0o755)

    return use
