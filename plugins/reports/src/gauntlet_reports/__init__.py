"""`gauntlet report`: where a run's money and time went, and how runs trend."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"report": ("gauntlet_reports.command:report", "Show where money and time went.")}
