"""A plugin's executor starts the commands of a run."""

from types import SimpleNamespace

import attrs
import pytest

import gauntlet
from helpers import assert_refused, drive, gate, on_base, script, shell, step_file, task


@attrs.frozen(kw_only=True)
class ProgramAdapter(gauntlet.Adapter):
    scripted = True

    def run(self, turn):
        lines = []
        turn.spawn(["echo", "from-the-agent"], on_stdout=lines.append)
        return lines[0]


@attrs.frozen(kw_only=True)
class Experiment(gauntlet.Step):
    def check(self, check):
        check.judge()

    def execute(self, ctx):
        ctx.spawn("echo confined", policy=gauntlet.Policy(writable=(), hidden=(ctx.run.root,)))
        with ctx.copy("experiment") as tree:
            ctx.try_command("ls -a", author="builder", inside=tree, timeout_s=60, log_as="try")
        return gauntlet.Done(tree.home.name)


def use_executor(scratch, executor):
    scratch.configure(executor="mine")
    scratch.plugins["mine"] = SimpleNamespace(
        gauntlet_executors=gauntlet.hookimpl(lambda: {"mine": lambda config: executor}),
        gauntlet_adapters=gauntlet.hookimpl(lambda: {"program": ProgramAdapter}),
        gauntlet_step_types=gauntlet.hookimpl(lambda: {"experiment": Experiment}),
    )


@pytest.fixture
def started(scratch):
    """Call it with some words to get the commands that had them."""
    commands = []

    class Recording(gauntlet.HostExecutor):
        def start(self, command):
            commands.append(command)
            return super().start(command)

    use_executor(scratch, Recording())
    return lambda words: [command for command in commands if words in " ".join(command.argv)]


def test_it_starts_set_up_steps_and_agents(scratch, started):
    scratch.configure(agents={"builder": {"adapter": "program"}}, worktree={"setup": "echo set-up"})
    scratch.pipeline(shell("a", "echo from-a-step"), task(output="notes.md"))

    drive(scratch, "run", to="done")

    (set_up,), (step,), (agent,) = map(started, ("set-up", "from-a-step", "from-the-agent"))
    worktree = scratch.run().worktree
    assert set_up.policy == gauntlet.Policy(writable=(worktree,), network=True, installs=True)
    assert (step.cwd, step.env["GAUNTLET_STEP_ID"], step.policy) == (worktree, "a", None)
    assert (agent.argv, agent.policy) == (["echo", "from-the-agent"], None)


def test_it_gets_a_steps_policy_and_a_strict_one_for_an_agents_command(scratch, started):
    script(scratch)
    scratch.pipeline({"id": "a", "type": "experiment"})

    drive(scratch, "run", to="done")

    (confined,), (tried,) = started("confined"), started("ls -a")
    assert confined.policy == gauntlet.Policy(writable=(), hidden=(scratch.root,))
    home = tried.cwd.with_name(scratch.run().state.step("a").note)
    assert tried.cwd != scratch.run().worktree
    assert tried.policy == gauntlet.Policy(writable=(tried.cwd, home), network=False)


def test_it_starts_the_tests_of_a_landing(scratch, started):
    scratch.configure(test_command="echo the-tests")
    scratch.pipeline(shell("a", "touch a.txt"))
    drive(scratch, "run", to="done")
    on_base(scratch, {"b.txt": "The base has moved.\n"})

    assert scratch.cli("finish", "feature").exit_code == 0

    assert len(started("the-tests")) == 1


def test_a_command_that_it_refuses_does_not_run_on_the_host(scratch):
    class Refusing(gauntlet.Executor):
        def start(self, command):
            raise gauntlet.GauntletError("the sandbox is not installed; install it")

    use_executor(scratch, Refusing())
    scratch.pipeline(shell("a", "touch a.txt"))

    assert "the sandbox is not installed" in drive(scratch, "run", to="halted").stdout
    assert not (scratch.run().worktree / "a.txt").exists()


def test_a_run_does_not_go_on_without_the_configured_executor(scratch, started):
    scratch.pipeline(gate(), shell("a", "echo later"))
    drive(scratch, "run", to="parked_gate")
    plugin = scratch.plugins.pop("mine")

    assert_refused(scratch.cli("approve", "feature"), "config.yaml", "executor 'mine'", "host")
    scratch.plugins["mine"] = plugin
    drive(scratch, "approve", to="done")
    assert step_file(scratch, "a/output.txt").endswith("later\n")
    assert len(started("later")) == 1


def test_run_command_uses_the_executor_that_it_is_given(tmp_path):
    class WithVariable(gauntlet.HostExecutor):
        def start(self, command):
            return super().start(attrs.evolve(command, env={"WHO": "mine"}))

    command = gauntlet.Command(args="echo $WHO; exit 3", cwd=tmp_path, env={})

    result = gauntlet.run_command(command, executor=WithVariable())

    assert (result.exit_code, result.tail) == (3, ("mine",))
