"""The `human_gate` step: wait until a person approves or rejects the work."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"human_gate": "gauntlet_human_gate.step:HumanGate"}
