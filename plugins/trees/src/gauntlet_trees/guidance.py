"""A prompt section that tells a builder how to add a dependency without the network."""

from gauntlet import StepContext, fenced

_BUILDING_STEPS = ("agent_task", "merge_base", "merge_branch")
_HOW_TO_ADD = (
    "It runs again, with the network, after a turn in which you change a manifest. Unless you are "
    "told otherwise, you have no network yourself. So if you need a new dependency, add it to the "
    "manifest by hand, and say in your reply which tests you could not run without it."
)
_LOCK_FILES = (
    "Lock files are then updated for you, so do not edit one. If one has a conflict, replace it "
    "with the base's whole version."
)


def guidance_for(ctx: StepContext) -> str | None:
    settings = ctx.config.core.worktree
    runs_again = settings.setup_inputs != []
    if not (settings.setup and runs_again and ctx.state.planned.type in _BUILDING_STEPS):
        return None
    advice = f"{_HOW_TO_ADD} {_LOCK_FILES}" if settings.lock else _HOW_TO_ADD
    return f"{fenced('This command has set up the working tree', settings.setup)}\n\n{advice}"
