"""How `finish` puts a done run's work on its base branch, and how `clean` knows it is there."""

from __future__ import annotations

import gauntlet


@gauntlet.hookimpl
def gauntlet_land(landing: gauntlet.Landing) -> str:
    from gauntlet_landing.merge import land

    return land(landing)


@gauntlet.hookimpl
def gauntlet_is_landed(landing: gauntlet.Landing) -> bool:
    from gauntlet_landing.base_branch import BaseBranch

    return BaseBranch(landing.git, landing.run.state.start.base_branch).contains_work(landing.tip)
