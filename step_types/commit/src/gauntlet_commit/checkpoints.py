"""Squashing a phase's `P1 wip:` commits into its final commit."""

from itertools import takewhile

from gauntlet import StepContext
from gauntlet_commit.message import has_label


def squash(ctx: StepContext, label: str, base: str) -> str:
    """Undo the checkpoint commits but keep their changes, and return their messages.

    Only checkpoints at the tip of the branch are undone, so a person's own commit is kept.
    """

    def find_checkpoints() -> list[list[str]]:
        log = ctx.git("log", "-z", "--no-show-signature", "--format=%H %B", f"{base}..HEAD")
        commits = (entry.split(" ", 1) for entry in log.split("\0") if entry)
        return list(takewhile(lambda commit: has_label(commit[1], f"{label} wip"), commits))

    checkpoints = ctx.once("checkpoints", find_checkpoints)
    if not checkpoints:
        return ""

    def undo() -> None:
        backup = f"refs/gauntlet/backup/{ctx.run.slug}/{ctx.run.id}/{checkpoints[0][0][:10]}"
        ctx.git("update-ref", backup, checkpoints[0][0])
        ctx.git("reset", "--soft", f"{checkpoints[-1][0]}^")

    ctx.once("squashed", undo)
    return "\n\nCheckpoints:\n\n" + "\n".join(text.strip() for _, text in reversed(checkpoints))
