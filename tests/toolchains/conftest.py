import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from gauntlet import YamlNode
from installing import run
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
def use_programs(scratch):
    """Call it to put real toolchains first on PATH."""
    need(shutil.which("bwrap"), "bubblewrap")
    folder = Path.home() / "bin"
    folder.mkdir()
    os.environ |= TO_REACH_REGISTRIES | {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "RUSTUP_HOME": RUSTUP_HOME,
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


@pytest.fixture
def commit_sample(scratch, use_programs, tmp_path_factory):
    """Call it to commit a sample with no config. Its author's tools have a home of their own."""
    authors_home = tmp_path_factory.getbasetemp() / "author"
    authors_home.mkdir(exist_ok=True)

    def commit(sample, files=None):
        use_programs(sample.programs)
        shutil.rmtree(scratch.root / ".gauntlet")
        for name, text in (files or sample.files).items():
            scratch.write(name, text)
        env = os.environ | {"HOME": str(authors_home)}
        run("sh", "-c", sample.lock, cwd=scratch.root, env=env)
        scratch.commit()

    return commit


@pytest.fixture
def init_sample(scratch, commit_sample, tmp_path_factory):
    """Call it to commit a sample and run `init`. To save time, the tests share one cache."""
    caches = tmp_path_factory.getbasetemp() / "caches"

    def init(sample, files=None):
        commit_sample(sample, files)
        os.environ["XDG_CACHE_HOME"] = str(caches)
        assert scratch.cli("init").exit_code == 0
        config = YamlNode.load(scratch.root / ".gauntlet/config.yaml").value
        config["sandbox"]["cache_name"] = "shared"
        scratch.configure(**config)

    return init
