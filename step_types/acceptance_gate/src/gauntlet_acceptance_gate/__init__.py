"""The `acceptance_gate` step: each clause of a phase cites tests that ran and passed."""

from __future__ import annotations

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {
        "acceptance_gate": "gauntlet_acceptance_gate.step:AcceptanceGate",
        "cited_tests": "gauntlet_acceptance_gate.cited:CitedTests",
    }


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl
def gauntlet_guidance(ctx: gauntlet.StepContext) -> str | None:
    from gauntlet_acceptance_gate.guidance import guidance_for

    return guidance_for(ctx)
