"""Checks effects against a scope. Each effect gives a hazard, a doubt, or nothing."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gauntlet import Scope
from gauntlet_judge_policy import knowledge, limits, network, paths
from gauntlet_judge_policy.effects import (
    ANY_DEPTH,
    UNKNOWN,
    Doubt,
    Effect,
    FileAccess,
    Hazard,
    Link,
    Mode,
    NetworkAccess,
)
from gauntlet_judge_policy.paths import Parts
from gauntlet_judge_policy.zones import Zone, ZoneMap

Concern = Hazard | Doubt

HAZARDS = knowledge.load("hazards")

_Result = str | Doubt  # The name of a hazard, or a doubt.
_CHANGING: dict[Zone, _Result] = {
    Zone.PROTECTED: "protected-path",
    Zone.CONTROL: "control-file",
    Zone.HOOK: Doubt.UNRESOLVED,
    Zone.READABLE: "outside-worktree",
    Zone.CREDENTIAL: "outside-worktree",
    Zone.OUTSIDE: "outside-worktree",
}
_READING: dict[Zone, _Result] = {Zone.CREDENTIAL: "credential-read", Zone.OUTSIDE: Doubt.OUTSIDE}
_USING = {**dict.fromkeys(_CHANGING, Doubt.UNRESOLVED), Zone.READABLE: Doubt.OUTSIDE, **_READING}
# For each access mode, the zones in which it is a hazard or a doubt.
_RESULTS: dict[Mode, Mapping[Zone, _Result]] = {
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
_RECURSIVE_MODES = ("share", "replace", "remove")


class Assessor:
    """Checks the effects of one tool call, in order."""

    def __init__(
        self, scope: Scope, zone_map: ZoneMap, hosts: Sequence[str], budget: limits.Budget
    ) -> None:
        self.zone_map = zone_map
        self._scope = scope
        self._hosts = hosts
        self._resolver = paths.Resolver(budget)

    def concerns(self, effect: Effect) -> Iterator[Concern]:
        match effect:
            case FileAccess():
                yield from self._check_access(effect)
            case NetworkAccess(host) if UNKNOWN in host:
                yield Doubt.UNRESOLVED
            case NetworkAccess(host) if not network.is_listed(host, self._hosts):
                yield Hazard("network", host) if effect.certain else Doubt.UNRESOLVED
            case Link(path, target):
                self._resolver.add_link(path, target)
            case Hazard() if self._is_about_another_repository(effect):
                yield Doubt.RISKY
            case Hazard() | Doubt():
                yield effect

    def real_paths(self, access: FileAccess) -> list[Parts]:
        """Return the real paths that `access` may refer to, or the known start of such a path."""
        known, unknown, _ = access.path.partition(UNKNOWN)
        path = known[: limits.MAX_PATH_CHARS]
        if unknown:
            path = posixpath.dirname(path)
        if not path:
            return []
        # A change may replace a symlink, or go through it.
        if access.mode in _CHANGES and not unknown:
            ways = [False] if access.mode == "remove" else [True, False]
        else:
            ways = [True]
        expand = partial(self._resolver.expand, path, self.zone_map.sensitive_paths)
        return list(dict.fromkeys(place for follow in ways for place in expand(follow=follow)))

    def _is_about_another_repository(self, hazard: Hazard) -> bool:
        """A clone in a temp folder shares nothing with the user's repository."""
        if not HAZARDS[hazard.name].get("only_in_the_repository"):
            return False
        if any(UNKNOWN in folder for folder in hazard.folders):
            return False
        accesses = (FileAccess("look", folder) for folder in hazard.folders)
        zones = {
            self.zone_map.zone(place) for access in accesses for place in self.real_paths(access)
        }
        return zones == {Zone.SCRATCH}

    def _check_access(self, access: FileAccess) -> Iterator[Concern]:
        is_known = UNKNOWN not in access.path and len(access.path) <= limits.MAX_PATH_CHARS
        climbs_from_anywhere = "/.." in access.path.partition(ANY_DEPTH)[2]
        if access.mode != "look" and (climbs_from_anywhere or not is_known):
            yield Doubt.UNRESOLVED
        check = self._check_path if is_known else self._check_below
        for place in self.real_paths(access):
            match check(access.mode, place):
                case Doubt() as doubt:
                    yield doubt
                case str(hazard):
                    yield Hazard(hazard, paths.join(place)) if access.certain else Doubt.UNRESOLVED

    def _check_path(self, mode: Mode, place: Parts) -> _Result | None:
        zone_map = self.zone_map
        creates_parent = mode == "write" and zone_map.is_parent_of_writable(place)
        zone = Zone.TREE if creates_parent else zone_map.zone(place)
        if self._is_read_only(mode, zone):
            return "read-only-role"
        if result := _RESULTS[mode].get(zone):
            return result
        if mode in {"read", "use"} and zone_map.is_private(place):
            return Doubt.UNRESOLVED
        if mode in _RECURSIVE_MODES and zone_map.guarded_within(place):
            return Doubt.UNRESOLVED if mode == "share" else "holds-protected-path"
        if mode not in _CHANGES:
            return None
        if self._is_too_broad(mode, place):
            return Doubt.UNRESOLVED
        return self._check_neighbours(mode, place)

    def _check_neighbours(self, mode: Mode, place: Parts) -> _Result | None:
        """Check a change to what lies beside a repository that is itself in a temp folder."""
        if mode != "remove":
            return Doubt.RISKY if self.zone_map.is_neighbours_file(place) else None
        if self.zone_map.is_neighbour(place):
            return "outside-worktree"
        return Doubt.RISKY if self.zone_map.may_be_neighbour(place) else None

    def _check_below(self, mode: Mode, folder: Parts) -> _Result | None:
        """Check an unknown path below `folder`, if all paths there give the same result."""
        if paths.within(self.zone_map.root, folder) or self.zone_map.is_parent_of_writable(folder):
            return None
        return _RESULTS[mode].get(self.zone_map.zone(folder))

    def _is_read_only(self, mode: Mode, zone: Zone) -> bool:
        return self._scope.access != "write" and mode in _CHANGES and zone in {Zone.TREE, Zone.HOOK}

    def _is_too_broad(self, mode: Mode, place: Parts) -> bool:
        """Whether the change may cover all source code, or a guarded path at some depth."""
        zone_map = self.zone_map
        if mode == "remove" and zone_map.names_all_source(place):
            return True
        if ANY_DEPTH in place:
            return zone_map.may_find_guarded(paths.searched_folder(place), place[-1])
        if mode != "remove" or not place:
            return False
        folder = place if place[-1].strip("*?") else place[:-1]
        return bool(zone_map.guarded_within(folder))
