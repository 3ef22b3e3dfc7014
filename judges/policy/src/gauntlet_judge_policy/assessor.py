"""Weighs effects against a scope. What is left of them is a hazard, a doubt, or nothing."""

import posixpath
from collections.abc import Iterator, Sequence

from gauntlet import Scope
from gauntlet_judge_policy import limits, network, paths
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

_ASK = "ask"
_CHANGING: dict[Zone, str] = {
    Zone.PROTECTED: "protected-path",
    Zone.CONTROL: "control-file",
    Zone.READABLE: "outside-worktree",
    Zone.CREDENTIAL: "outside-worktree",
    Zone.OUTSIDE: "outside-worktree",
}
_READING = {Zone.CREDENTIAL: "credential-read", Zone.OUTSIDE: _ASK}
_USING = dict.fromkeys(_CHANGING, _ASK) | _READING
# For each way to touch a path, the zones in which it is a hazard or in doubt.
_RULINGS: dict[Mode, dict[Zone, str]] = {
    "look": {Zone.CREDENTIAL: _ASK},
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
                for concern in self._touching(effect):
                    yield concern if effect.certain else Doubt()
            case Contact(host) if UNKNOWN in host:
                yield Doubt()
            case Contact(host) if not network.is_listed(host, self._hosts):
                yield Hazard("network", host) if effect.certain else Doubt()
            case Link(path, target):
                self._resolver.add_link(path, target)
            case Hazard() | Doubt():
                yield effect

    def places(self, touch: Touch) -> list[Parts]:
        """The real paths that `touch` may be about; of a path that is partly unknown, the start."""
        known, unknown, _ = touch.path.partition(UNKNOWN)
        path = known[: limits.MAX_PATH_CHARS]
        if unknown:
            path = posixpath.dirname(path)
        follow = touch.mode != "remove" or bool(unknown)
        return (
            list(self._resolver.expand(path, self.territory.landmarks, follow=follow))
            if path
            else []
        )

    def _touching(self, touch: Touch) -> Iterator[Concern]:
        is_whole = UNKNOWN not in touch.path and len(touch.path) <= limits.MAX_PATH_CHARS
        if not is_whole and touch.mode != "look":
            yield Doubt()
        for place in self.places(touch):
            if is_whole:
                ruling = self._ruling(touch.mode, place)
            elif paths.within(self.territory.root, place) or self.territory.guarded_within(place):
                continue
            else:
                ruling = _RULINGS[touch.mode].get(self.territory.zone(place))
            if ruling:
                yield Doubt() if ruling == _ASK else Hazard(ruling, paths.join(place))

    def _ruling(self, mode: Mode, place: Parts) -> str | None:
        zone = self.territory.zone(place)
        if ruling := _RULINGS[mode].get(zone):
            return ruling
        if mode in _CHANGES and zone is Zone.TREE and self._scope.access != "write":
            return "read-only-role"
        if mode in {"read", "use"} and self.territory.is_private(place):
            return _ASK
        if mode in _REACHES_INSIDE and self.territory.guarded_within(place):
            return _ASK if mode == "share" else "holds-protected-path"
        if mode in _CHANGES and self._is_sweeping(mode, place):
            return _ASK
        return None

    def _is_sweeping(self, mode: Mode, place: Parts) -> bool:
        """Whether a pattern may take in the whole tree, or a guarded path at some depth."""
        if ANY_DEPTH in place:
            return self.territory.may_find_guarded(place[: place.index(ANY_DEPTH)], place[-1])
        return (
            mode == "remove"
            and place[-1:] == ("*",)
            and bool(self.territory.guarded_within(place[:-1]))
        )
