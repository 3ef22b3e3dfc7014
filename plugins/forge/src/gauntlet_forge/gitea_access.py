"""Who may push to a repository on Gitea, which has no one request that says so."""

from typing import Any
from urllib.parse import quote

from gauntlet import GauntletError
from gauntlet_forge.client import Client, Refused

_READ = "the scope read:repository"
_WRITING = ("write", "admin", "owner")


def can_write(api: Client, repo: str, user: str) -> bool:
    # Those who can be assigned are those who can write, and the members of teams that can read.
    if user not in [each["login"] for each in api.get(f"{repo}/assignees", needs=_READ)]:
        return False
    teams = _teams(api, repo)
    writing = [team for team in teams if _access(team) in _WRITING]
    if writing == teams:
        return True
    # Each way to have the right, with what lets the token see it. An answer of None is a refusal.
    answers = {"an administrator of the repository": _has_permission(api, repo, user)}
    for team in writing:
        if team["permission"] not in _WRITING:
            answers[f"a member of the team {team['name']}"] = _is_member(api, team, user)
        elif _is_member(api, team, user):
            return True
    if any(answers.values()):
        return True
    if needed := [role for role, answer in answers.items() if answer is None]:
        raise GauntletError(
            f"Gitea does not say whether {user} may push; give the token the scope "
            f"read:organization, and make its account {' and '.join(needed)}"
        )
    return False


def _teams(api: Client, repo: str) -> list[Any]:
    try:
        return list(api.get(f"{repo}/teams", needs=_READ))
    except Refused as refusal:
        # The repository is a person's, and not an organization's.
        if refusal.status == 405:
            return []
        raise


def _access(team: Any) -> str:
    return str((team["units_map"] or {}).get("repo.code", team["permission"]))


def _has_permission(api: Client, repo: str, user: str) -> bool | None:
    """This leaves out what a team may do to the code alone."""
    path = f"{repo}/collaborators/{quote(user, safe='')}/permission"
    try:
        return api.get(path, needs=_READ)["permission"] in _WRITING
    except Refused:
        return None


def _is_member(api: Client, team: Any, user: str) -> bool | None:
    path = f"/teams/{team['id']}/members/{quote(user, safe='')}"
    try:
        return bool(api.get(path, needs="the scope read:organization"))
    except Refused as refusal:
        return False if refusal.status == 404 else None
