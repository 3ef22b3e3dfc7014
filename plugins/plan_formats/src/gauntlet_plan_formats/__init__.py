"""The formats that `gauntlet new --from` reads."""

import gauntlet


@gauntlet.hookimpl(optionalhook=True, trylast=True)
def gauntlet_plan_formats() -> dict[str, str]:
    """These come last, because `Markdown` takes any file that no other format knows."""
    return {
        "Task Master": "gauntlet_plan_formats.task_master:read",
        "OpenSpec": "gauntlet_plan_formats.openspec:read",
        "Kiro": "gauntlet_plan_formats.kiro:read",
        "spec-kit": "gauntlet_plan_formats.spec_kit:read",
        "ralphex": "gauntlet_plan_formats.ralphex:read",
        "Markdown": "gauntlet_plan_formats.plain:read",
    }
