"""The `doctor` check of the model rung. It asks the model about one real tool call."""

import time
from collections.abc import Iterator

from gauntlet import AgentError, Check, GauntletError, Halt, Project, ToolCall
from gauntlet_judge_llm.rung import ModelRung

_SUBJECT = "model rung"
_REMEDIES = {
    "refused": "check the profile's model, effort and login",
    "timeout": "choose a faster model or a lower effort, or raise judge.timeout_s",
    "usage_limit": "try again once the limit has been reset",
    "unavailable": "check the network and the provider's status, and try again",
}


def probe(project: Project) -> Iterator[Check]:
    name, config = ModelRung.profile, project.config
    if name not in config.profiles:
        finding = "there is none, so every call that no rule decides is denied"
        yield Check("warning", _SUBJECT, finding, f"add the agent profile {name}")
    elif not _is_ready(project, name):
        yield Check("warning", _SUBJECT, "it was not asked", f"first fix the agent {name}")
    else:
        yield _ask(project, name)


def _is_ready(project: Project, name: str) -> bool:
    profile = project.config.profile(name)
    try:
        profile.preflight(project.root)
        profile.check("none", profile.effort)
        return all(check.status != "blocker" for check in profile.diagnose(project.root))
    except GauntletError:
        return False


def _ask(project: Project, name: str) -> Check:
    call = ToolCall(tool="Bash", input={"command": "ls"}, cwd=project.root, scope=project.scope())
    with project.judge(models=project.config.profiles) as judge, project.plugins.serving(judge):
        started = time.monotonic()
        try:
            verdict = judge.rungs["llm"].judge(call)
        except (GauntletError, Halt) as error:
            fault = error.__cause__.fault if isinstance(error.__cause__, AgentError) else ""
            remedy = _REMEDIES.get(fault, "choose a model that can follow a JSON Schema")
            return Check("blocker", _SUBJECT, str(error), remedy)
    if verdict and verdict.allow:
        return Check("ok", _SUBJECT, f"{name} allowed `ls` in {time.monotonic() - started:.1f} s")
    return Check("warning", _SUBJECT, f"{name} denied even `ls`", "choose a stronger model")
