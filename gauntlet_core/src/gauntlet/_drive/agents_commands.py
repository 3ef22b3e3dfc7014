"""Running a command that an agent wrote, such as a finding's reproduction."""

from pathlib import Path

import attrs

from gauntlet._contracts.errors import Halt, Park
from gauntlet._contracts.policy import Policy
from gauntlet._contracts.results import ProcessResult
from gauntlet._contracts.tool_calls import ToolCall, Verdict
from gauntlet._drive.session import Session
from gauntlet._workspace.executor import Command
from gauntlet._workspace.scratch import ScratchTree


def run_if_allowed(
    session: Session,
    step: str,
    command: str,
    *,
    author: str,
    inside: ScratchTree,
    timeout_s: float,
    output: Path,
) -> ProcessResult | Verdict:
    """Return how the command ended, or else the judge's denial."""
    judge = session.judge
    if not session.needs_judge:
        raise Halt("precondition", "the step's check() does not declare the judge")
    policy, sandbox = Policy(writable=(inside.tree, inside.home)), session.config.sandbox
    limits = sandbox.limits(policy, inside.tree)
    if judge:
        confined = sandbox.confines and limits is not None and not limits.network
        scope = attrs.evolve(judge.scope(inside), confined=confined, step=step, profile=author)
        call = ToolCall(tool="Bash", input={"command": command}, cwd=inside.tree, scope=scope)
        decision = judge.decide(call)
        if decision.outage:
            raise Park("provider_unavailable", f"{author} was blocked: {decision.reason}")
        if not decision.allow:
            return decision
    env = session.environment.variables(step, inside.tree, None)
    # A sandbox with limits of its own decides which secrets to pass.
    env = (env if limits else {}) | inside.isolated(env)
    return session.commands.run(
        Command(args=command, cwd=inside.tree, env=env, policy=policy),
        timeout_s=timeout_s,
        output=output,
    )
