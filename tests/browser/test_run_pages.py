"""A run's transcripts, costs and start form in a real browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from consoles import TOKEN, Console
from gauntlet.testing import Say
from helpers import bash, drive, script, shell, status, task
from real_agents import Claude, Codex

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


def test_transcripts_and_costs_of_the_real_clis(scratch, page, model_server, find_cli):
    agents = {}
    for cli in (Claude, Codex):
        answers = [
            cli.shell(f"echo made-by-{cli.name} | tr a-z A-Z | tee {cli.name}.txt"),
            cli.shell("git push"),
        ]
        server = model_server([*answers, Say(f"**Done**, says <i>{cli.name}</i>.")])
        agents[cli.name] = cli.profile(find_cli(cli.name), server)
    scratch.configure(agents=agents)
    scratch.pipeline(*(task(name, agent=name) for name in agents))
    drive(scratch, "run", to="done")
    console = Console(scratch)
    page.goto(f"{console.url}/?p={TOKEN}")

    for name in agents:
        page.goto(f"{console.url}/runs/feature/steps/{name}")
        transcript = page.locator(".transcript")
        expect(transcript.locator(".call").first).to_contain_text(f"echo made-by-{name}")
        expect(transcript.locator(".result").first).to_contain_text(f"MADE-BY-{name.upper()}")
        expect(transcript.locator(".denied")).to_contain_text("The judge denied it")
        expect(transcript.locator(".says .prose")).to_have_text(f"Done, says <i>{name}</i>.")

    # Codex reports tokens, but no cost.
    cost = f"${status(scratch)['agent_usage']['claude']['cost_usd']:.4f}"
    assert f"Cost: {cost} + unknown." in scratch.cli("report", "feature").stdout
    page.get_by_role("link", name="Cost and time").click()
    expect(page.locator(".figures b").first).to_have_text(f"{cost} + unknown")
    by_agent = page.locator(".chart", has_text="by agent")
    expect(by_agent.locator("tr", has_text="claude")).to_contain_text(cost)
    expect(by_agent.locator("tr", has_text="codex")).to_contain_text("unknown")


def test_a_run_is_started_from_a_draft_and_its_live_logs_lose_nothing(scratch, page):
    def wait(name):
        return f'until test -e "$HOME/{name}"; do sleep 0.05; done'

    scratch.write("hold.sh", wait("agent"))
    scratch.commit()
    reads = [{"tool": "Read", "input": {"file_path": "README.md"}}] * 200
    script(scratch, {"tools": [bash("sh hold.sh"), *reads], "reply": "The end."})
    scratch.pipeline(task(), shell("count", f"{wait('command')}; seq 5000"))
    console = Console(scratch)
    page.goto(f"{console.url}/new?p={TOKEN}")
    page.locator('[name="slug"]').fill("mine")
    page.get_by_label("Start from").select_option("task")
    page.locator('[name="task"]').fill("Count.")
    page.reload()
    expect(page.locator('[name="task"]')).to_be_visible()
    expect(page.locator('[name="issue"]')).to_be_hidden()
    page.get_by_role("button", name="Start").click()

    page.locator("#step-work").get_by_role("link").click()
    expect(page.locator(".transcript")).to_contain_text("sh hold.sh")
    (Path.home() / "agent").touch()
    expect(page.locator(".transcript")).to_contain_text("The end.")
    expect(page.locator(".transcript .call")).to_have_count(201)

    page.goto(f"{console.url}/runs/mine/steps/count")
    expect(page.locator(".output")).to_contain_text("$ until")
    (Path.home() / "command").touch()
    expect(page.locator(".output")).to_contain_text("4999\n5000")
    assert page.locator(".output").text_content().splitlines()[1:] == list(map(str, range(1, 5001)))
