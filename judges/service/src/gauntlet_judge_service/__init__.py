"""Serves the judge on a loopback port, and provides the `gauntlet judge` commands."""

from __future__ import annotations

from contextlib import AbstractContextManager

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "judge": (
            "gauntlet_judge_service.commands:judge",
            "Serve the judge, or see how it decides.",
        )
    }


@gauntlet.hookimpl
def gauntlet_serve_judge(judge: gauntlet.Judge) -> AbstractContextManager[object]:
    from gauntlet_judge_service.server import serving

    return serving(judge, lambda _: judge.scope())
