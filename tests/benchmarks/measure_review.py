"""What a panel costs in time, with the real CLIs and a model that takes a while to answer."""

import time
from statistics import median

import pytest

from helpers import commit, cycle, drive, shell
from real_agents import Claude, Codex

THINKING_S = 10
LENSES = ("correctness", "spec-coverage", "security")


@pytest.mark.parametrize("cli", [Claude, Codex], ids=lambda cli: cli.name)
def test_three_reviewers_against_one(scratch, model_server, find_cli, cli):
    def answer(request):
        time.sleep(THINKING_S)
        return cli.structured({"findings": [], "open_questions": [], "summary": "Sound."})

    profile = cli.profile(find_cli(cli.name), model_server(answer))
    scratch.configure(agents=dict.fromkeys(("reviewer", "triage", "builder"), profile))

    def seconds(lenses):
        panel = [{"profile": "reviewer", "lens": lens} for lens in lenses]
        steps = shell("make", "echo x > a.txt"), commit(), cycle(reviewer=None, reviewers=panel)
        scratch.pipeline(*steps)
        drive(scratch, "run", to="done")
        scratch.cli("clean", "feature", "--force")
        return scratch.run().state.step("cycle").duration_s

    pairs = [(seconds(LENSES[:1]), seconds(LENSES)) for _ in range(3)]
    one, three = map(median, zip(*pairs, strict=True))
    print(f"\n{cli.name}: one reviewer {one:.1f} s, three {three:.1f} s, ratio {three / one:.2f}")
