"""Linear, through its GraphQL API."""

import json
import os
import re
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from gauntlet import GauntletError, Project, one_line
from gauntlet_review import ReviewSettings, TrackerSettings

_ISSUE = re.compile(r"(?:https://linear\.app/[\w-]+/issue/)?([A-Za-z][A-Za-z0-9]*-\d+)(?:/\S*)?")
_QUERY = "query($id: String!) { issue(id: $id) { title description } }"


def issue(reference: str, project: Project) -> str | None:
    settings, found = project.config.get(ReviewSettings).issue_tracker, _ISSUE.fullmatch(reference)
    if found is None or settings.provider != "linear":
        return None
    key = os.environ.get(settings.api_key_env, "").strip()
    if not key or not key.isprintable():
        raise GauntletError(f"{found[1]} needs a Linear API key; export {settings.api_key_env}")
    # The config comes with the repository, which must not be able to send the key elsewhere.
    if settings.url != TrackerSettings().url and urlsplit(settings.url).hostname != "127.0.0.1":
        raise GauntletError("issue_tracker.url may only name a proxy on 127.0.0.1; correct it")
    body = json.dumps({"query": _QUERY, "variables": {"id": found[1].upper()}}).encode()
    request = Request(settings.url, body, {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", key)
    try:
        with urlopen(request, timeout=settings.timeout_s) as response:
            fetched = json.load(response)["data"]["issue"]
        return f"{fetched['title']}\n\n{fetched['description'] or ''}"
    except OSError as error:
        problem = one_line(str(error))
    except (ValueError, LookupError, TypeError):
        problem = "it has no such issue"
    raise GauntletError(f"Linear did not give {found[1]} ({problem}); check it and the API key")
