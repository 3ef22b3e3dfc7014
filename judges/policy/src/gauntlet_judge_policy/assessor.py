"""Weighs effects against a scope. What is left of them is a hazard, a doubt, or nothing."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gauntlet import Scope
from gauntlet_judge_policy import knowledge, limits, network, paths
from gauntlet_judge_policy.effects import (
    ANY_DEPTH,
    UNKNOWN,
    Contact,
    Doubt,
    Effect,
    Hazard,
    Link,
    Mode,
    Touch,
)
from gauntlet_judge_policy.paths import Parts
from gauntlet_judge_policy.territory import Territory, Zone

Concern = Hazard | Doubt

HAZARDS = knowledge.load("hazards")

_Ruling = str | Doubt  # The name of a hazard, or a doubt.
_CHANGING: dict[Zone, _Ruling] = {
    Zone.PROTECTED: "protected-path",
    Zone.CONTROL: "control-file",
    Zone.HOOK: Doubt.UNRESOLVED,
    Zone.READABLE: "outside-worktree",
    Zone.CREDENTIAL: "outside-worktree",
    Zone.OUTSIDE: "outside-worktree",
}
_READING: dict[Zone, _Ruling] = {Zone.CREDENTIAL: "credential-read", Zone.OUTSIDE: Doubt.OUTSIDE}
_USING = {**dict.fromkeys(_CHANGING, Doubt.UNRESOLVED), Zone.READABLE: Doubt.OUTSIDE, **_READING}
# For each way to touch a path, the zones in which it is a hazard or in doubt.
_RULINGS: dict[Mode, Mapping[Zone, _Ruling]] = {
    "look": {Zone.CREDENTIAL: Doubt.UNRESOLVED},
    "read": _READING,
    "run": _USING,
    "use": _USING,
    "share": _USING,
    "write": _CHANGING,
    "replace": _CHANGING,
    "remove": _CHANGING | {Zone.DEVICE: "outside-worktree"},
}
_CHANGES = ("write", "replace", "remove")
_REACHES_INSIDE = ("share", "replace", "remove")


class Assessor:
    """Weighs the effects of one tool call, in their order."""

    def __init__(
        self, scope: Scope, territory: Territory, hosts: Sequence[str], budget: limits.Budget
    ) -> None:
        self.territory = territory
        self._scope = scope
        self._hosts = hosts
        self._resolver = paths.Resolver(budget)

    def concerns(self, effect: Effect) -> Iterator[Concern]:
        match effect:
            case Touch():
                yield from self._touching(effect)
            case Contact(host) if UNKNOWN in host:
                yield Doubt.UNRESOLVED
            case Contact(host) if not network.is_listed(host, self._hosts):
                yield Hazard("network", host) if effect.certain else Doubt.UNRESOLVED
            case Link(path, target):
                self._resolver.add_link(path, target)
            case Hazard() if self._is_about_another_repository(effect):
                yield Doubt.RISKY
            case Hazard() | Doubt():
                yield effect

    def places(self, touch: Touch) -> list[Parts]:
        """The real paths that `touch` may be about; of a path that is partly unknown, the start."""
        known, unknown, _ = touch.path.partition(UNKNOWN)
        path = known[: limits.MAX_PATH_CHARS]
        if unknown:
            path = posixpath.dirname(path)
        if not path:
            return []
        # A change may replace a symlink, or go through it.
        if touch.mode in _CHANGES and not unknown:
            ways = [False] if touch.mode == "remove" else [True, False]
        else:
            ways = [True]
        expand = partial(self._resolver.expand, path, self.territory.landmarks)
        return list(dict.fromkeys(place for follow in ways for place in expand(follow=follow)))

    def _is_about_another_repository(self, hazard: Hazard) -> bool:
        """A clone that the agent has made in a temp folder shares nothing with the user's."""
        if not HAZARDS[hazard.name].get("only_in_the_repository"):
            return False
        if any(UNKNOWN in folder for folder in hazard.folders):
            return False
        touches = (Touch("look", folder) for folder in hazard.folders)
        zones = {self.territory.zone(place) for touch in touches for place in self.places(touch)}
        return zones == {Zone.SCRATCH}

    def _touching(self, touch: Touch) -> Iterator[Concern]:
        is_whole = UNKNOWN not in touch.path and len(touch.path) <= limits.MAX_PATH_CHARS
        climbs_from_anywhere = "/.." in touch.path.partition(ANY_DEPTH)[2]
        if touch.mode != "look" and (climbs_from_anywhere or not is_whole):
            yield Doubt.UNRESOLVED
        weigh = self._ruling if is_whole else self._ruling_below
        for place in self.places(touch):
            match weigh(touch.mode, place):
                case Doubt() as doubt:
                    yield doubt
                case str(hazard):
                    yield Hazard(hazard, paths.join(place)) if touch.certain else Doubt.UNRESOLVED

    def _ruling(self, mode: Mode, place: Parts) -> _Ruling | None:
        territory = self.territory
        is_on_the_way = mode == "write" and territory.leads_to_writable(place)
        zone = Zone.TREE if is_on_the_way else territory.zone(place)
        if self._is_read_only(mode, zone):
            return "read-only-role"
        if ruling := _RULINGS[mode].get(zone):
            return ruling
        if mode in {"read", "use"} and territory.is_private(place):
            return Doubt.UNRESOLVED
        if mode in _REACHES_INSIDE and territory.guarded_within(place):
            return Doubt.UNRESOLVED if mode == "share" else "holds-protected-path"
        return Doubt.UNRESOLVED if mode in _CHANGES and self._is_sweeping(mode, place) else None

    def _ruling_below(self, mode: Mode, folder: Parts) -> _Ruling | None:
        """The ruling on an unknown path below `folder`, where it is the same for all of them."""
        if paths.within(self.territory.root, folder) or self.territory.leads_to_writable(folder):
            return None
        return _RULINGS[mode].get(self.territory.zone(folder))

    def _is_read_only(self, mode: Mode, zone: Zone) -> bool:
        return self._scope.access != "write" and mode in _CHANGES and zone in {Zone.TREE, Zone.HOOK}

    def _is_sweeping(self, mode: Mode, place: Parts) -> bool:
        """Whether it may take in all of the source, or a guarded path at some depth."""
        territory = self.territory
        if mode == "remove" and territory.names_all_source(place):
            return True
        if ANY_DEPTH in place:
            return territory.may_find_guarded(paths.searched_folder(place), place[-1])
        if mode != "remove" or not place:
            return False
        folder = place if place[-1].strip("*?") else place[:-1]
        return bool(territory.guarded_within(folder))
