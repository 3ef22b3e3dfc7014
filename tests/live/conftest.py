"""The models for `make test-live`: those of the config at LIVE_CONFIG, or one on a real Ollama."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from gauntlet.testing import Scratch

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS = 4096
MODELFILE = '''\
FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''
ROLES = ("reviewer", "triage", "escalation", "mechanic", "judge_llm")
DOWNLOADS = Path(__file__).parents[2] / ".live"


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The profiles by role, and the variables that they need."""
    if path := os.environ.get("LIVE_CONFIG"):
        agents = YAML(typ="safe").load(Path(path).expanduser()).get("agents") or {}
        yield agents, dict(os.environ)
        return
    with ollama(tmp_path_factory.mktemp("ollama")) as url:
        profile = {"adapter": "api", "model": "ollama_chat/tiny", "api_base": url}
        yield dict.fromkeys(ROLES, profile | {"max_tokens": 400, "timeout_s": 600}), {}


@pytest.fixture
def cast(models, scratch):
    """Call it with the roles that real models play. The others follow the `script`."""
    agents, variables = models
    os.environ.update(variables)
    scratch.git("config", "gauntlet.trees", str(scratch.root.with_name("trees")))
    scratch.write(".git/info/exclude", ".gauntlet/\n")

    def configure(*roles, script=()):
        if missing := [role for role in roles if role not in agents]:
            pytest.skip(f"the config has no agent profile {missing[0]}")
        scratch.write(".gauntlet/script.yaml", script)
        scripted = {"adapter": "scripted", "script": ".gauntlet/script.yaml"}
        profiles = dict.fromkeys(("builder", "reviewer"), scripted)
        scratch.configure(agents=agents | profiles | {role: agents[role] for role in roles})
        scratch.configure(judge={"timeout_s": 600})

    return configure


@contextmanager
def ollama(home):
    """Serve MODEL as `tiny` on a free port, and yield the address."""
    from huggingface_hub import snapshot_download

    program = shutil.which("ollama", path=f"{DOWNLOADS}/ollama/bin:{os.environ['PATH']}")
    if program is None:
        pytest.fail("install Ollama or micromamba, or run `make test-live CONFIG=FILE`")
    files = ["*.json", "merges.txt", "model.safetensors"]
    weights = snapshot_download(MODEL, allow_patterns=files, local_dir=DOWNLOADS / "weights")
    (home / "Modelfile").write_text(MODELFILE.format(weights=weights))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    url = f"http://127.0.0.1:{address[1]}"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": url,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
        # The server has no business with any other host.
        "HTTPS_PROXY": url,
    }

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen([program, "serve"], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            Scratch.wait_until(is_listening)
            create = [program, "create", "tiny"]
            subprocess.run(create, cwd=home, env=env, stdout=log, stderr=log, check=True)
            yield url
        finally:
            server.terminate()
