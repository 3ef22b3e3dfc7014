"""Finding a repository's pull request template, where GitHub, GitLab and Gitea look for it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gauntlet import GauntletError, YamlNode
from gauntlet.status._pull_request.branch import Branch
from gauntlet.status._pull_request.purpose import FRONT_MATTER

_MAX_TEMPLATE_CHARS = 20_000

_FOLDERS = (".gitea", ".forgejo", ".github", ".gitlab", "", "docs")
_TEMPLATE = re.compile(r"pull_request_template(\.(md|markdown|txt|ya?ml))?|merge_request_templates")
_FORMS = (".yaml", ".yml")


def read_template(branch: Branch, commit: str) -> str:
    """Return the template in `commit` as Markdown, or "" if there is none that can be used."""
    for path in _candidates(branch, commit):
        content = branch.read(commit, path)
        if len(content) <= _MAX_TEMPLATE_CHARS:
            is_form = path.lower().endswith(_FORMS)
            markdown = _from_form(content, path) if is_form else FRONT_MATTER.sub("", content)
            if 0 < len(markdown.strip()) <= _MAX_TEMPLATE_CHARS:
                return markdown.strip("\n")
    return ""


def _candidates(branch: Branch, commit: str) -> Iterator[str]:
    """Yield each path that may be a template, and then the default of each folder of templates."""
    top = branch.files_in(commit, "")
    named = []
    for wanted in _FOLDERS:
        folders = [name for name in top if name.lower() == wanted]
        paths = [path for folder in folders for path in branch.files_in(commit, folder)]
        named += (path for path in (paths if wanted else top) if _TEMPLATE.fullmatch(_name(path)))
    yield from named
    for folder in named:
        yield from (path for path in branch.files_in(commit, folder) if _name(path) == "default.md")


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()


def _from_form(content: str, path: str) -> str:
    """Return the Markdown that Gitea makes of an empty form. Like Gitea, ignore a broken one."""
    with suppress(GauntletError):
        fields = YamlNode.parse(content, path)["body"].read(list[dict[str, Any]])
        return "\n\n".join(block for field in fields for block in _field(field))
    return ""


def _field(field: dict[str, Any]) -> Iterator[str]:
    attributes = field.get("attributes")
    if not isinstance(attributes, dict) or "label" not in attributes:
        return
    yield f"### {attributes['label']}"
    if field.get("type") == "checkboxes" and isinstance(options := attributes.get("options"), list):
        yield "\n".join(f"- [ ] {each.get('label')}" for each in options if isinstance(each, dict))
