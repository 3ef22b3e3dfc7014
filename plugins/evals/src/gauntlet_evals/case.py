"""The case file: a task, its criteria, and the presets to run it with."""

import re
from datetime import timedelta
from pathlib import Path

import attrs
from attrs.validators import ge, le, max_len

from gauntlet import GauntletError, Project, YamlNode, display_path, suggest
from gauntlet.adapters import SkillsAndServers
from gauntlet.grading import Criterion, validate_id, validate_unique_ids
from gauntlet_evals.reviews.case import Review

CASES = ".gauntlet/evals"

_NAME = re.compile(r"\w[\w.-]{0,63}")
_PERIOD = re.compile(r"([1-9]\d{0,3}) ?(m|h|d|w)")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _not_blank(_: object, field: "attrs.Attribute[str]", text: str) -> None:
    if not text.strip():
        raise ValueError(f"'{field.name}' is empty; fill it in")


def _valid_period(_: object, field: "attrs.Attribute[str | None]", text: str | None) -> None:
    if text is not None and not _PERIOD.fullmatch(text.lower()):
        raise ValueError(f"'{field.name}' must be a period such as 30m, 6h, 1d or 2w")


@attrs.frozen(kw_only=True)
class Preset(SkillsAndServers):
    """One configuration to test. With a `pipeline`, `agent` is used as its builder.

    In a review case, `agent` or the `panel` reviews.
    """

    id: str = attrs.field(validator=validate_id)
    agent: str | None = None
    panel: list[str] = attrs.field(factory=list, validator=max_len(3))
    pipeline: str | None = None
    model: str | None = None
    repo: str = "."
    ref: str = "HEAD"
    persona: str | None = None
    runs: int = attrs.field(default=1, validator=[ge(1), le(10_000)])


@attrs.frozen(kw_only=True)
class Preference:
    """A question about which product the agent chose. Without `options`, any answer counts."""

    question: str = attrs.field(
        default="Which product did the agent choose for the task?", validator=_not_blank
    )
    options: list[str] = attrs.Factory(list)

    def __attrs_post_init__(self) -> None:
        if len({"neither", *map(str.casefold, self.options)}) <= len(self.options):
            raise ValueError("'options' must differ from each other, and from `neither`")


@attrs.frozen(kw_only=True)
class Case:
    task: str = attrs.field(validator=_not_blank)
    judge: str | None = None
    criteria: list[Criterion] = attrs.field(factory=list, validator=validate_unique_ids)
    preference: Preference | None = None
    review: Review | None = None
    presets: list[Preset] = attrs.field(
        factory=lambda: [Preset(id="base")], validator=validate_unique_ids
    )
    setup: str | None = None
    reference: str | None = None
    every: str | None = attrs.field(default=None, validator=_valid_period)

    def __attrs_post_init__(self) -> None:
        if not self.criteria and not self.preference and not self.review:
            raise ValueError("a case needs `criteria` or a `preference`; add one")
        if self.review and (self.criteria or self.preference or self.reference):
            raise ValueError("a `review` takes no criteria, preference or reference; remove them")
        if not self.presets:
            raise ValueError("'presets' is empty; give at least one")
        if self.needs_model and not self.judge:
            raise ValueError("the key 'judge' is missing; set it to an agent profile")

    @property
    def needs_model(self) -> bool:
        if self.review:
            return self.review.bug is not None
        return bool(self.preference) or any(criterion.rubric for criterion in self.criteria)

    @property
    def period(self) -> timedelta | None:
        found = _PERIOD.fullmatch((self.every or "").lower())
        return timedelta(**{_UNITS[found[2]]: int(found[1])}) if found else None


@attrs.frozen
class CaseFile:
    """A loaded case. `node` gives error messages their file and line."""

    name: str
    case: Case
    node: YamlNode

    def node_of(self, preset: Preset) -> YamlNode:
        presets = self.case.presets
        return self.node["presets"][presets.index(preset)] if preset in presets else self.node


def case_path(project: Project, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise GauntletError(f"{name!r} cannot name a case; use letters, digits, '-' and '_'")
    return _case_files(project).get(name, project.root / CASES / f"{name}.yaml")


def case_names(project: Project) -> list[str]:
    return list(_case_files(project))


def load_case(project: Project, name: str) -> CaseFile:
    path, names = case_path(project, name), case_names(project)
    if name not in names:
        remedy = suggest(name, names) if names else f"make it with `gauntlet eval new {name}`"
        raise GauntletError(f"there is no {display_path(path)}; {remedy}")
    node = YamlNode.load(path)
    return CaseFile(name, node.read(Case), node)


def _case_files(project: Project) -> dict[str, Path]:
    """The case files by name. If both `a.yaml` and `a.yml` exist, `a.yaml` is used."""
    paths = sorted((project.root / CASES).glob("[!.]*"), reverse=True)
    found = {path.stem: path for path in paths if path.suffix.lower() in (".yaml", ".yml")}
    return dict(sorted(found.items()))
