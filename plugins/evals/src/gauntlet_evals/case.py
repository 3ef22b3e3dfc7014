"""A case: a task, what its result is held to, and the presets that try it."""

import re
from datetime import timedelta
from pathlib import Path

import attrs
from attrs.validators import ge, le

from gauntlet import Equipment, GauntletError, Project, YamlNode, display_path, suggest
from gauntlet.grading import Criterion, validate_id, validate_unique_ids

CASES = ".gauntlet/evals"

_NAME = re.compile(r"\w[\w.-]{0,63}")
_PERIOD = re.compile(r"([1-9]\d{0,3}) ?(m|h|d|w)")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _not_blank(_: object, field: "attrs.Attribute[str]", text: str) -> None:
    if not text.strip():
        raise ValueError(f"'{field.name}' is empty; write it")


def _a_period(_: object, field: "attrs.Attribute[str | None]", text: str | None) -> None:
    if text is not None and not _PERIOD.fullmatch(text.lower()):
        raise ValueError(f"'{field.name}' must be a period such as 30m, 6h, 1d or 2w")


@attrs.frozen(kw_only=True)
class Preset(Equipment):
    """In a `pipeline`, the `agent` plays the builder."""

    id: str = attrs.field(validator=validate_id)
    agent: str = "builder"
    pipeline: str | None = None
    model: str | None = None
    repo: str = "."
    ref: str = "HEAD"
    persona: str | None = None
    runs: int = attrs.field(default=1, validator=[ge(1), le(10_000)])


@attrs.frozen(kw_only=True)
class Preference:
    """With `options` it is head to head, and otherwise open-ended."""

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
    presets: list[Preset] = attrs.field(
        factory=lambda: [Preset(id="base")], validator=validate_unique_ids
    )
    setup: str | None = None
    reference: str | None = None
    every: str | None = attrs.field(default=None, validator=_a_period)

    def __attrs_post_init__(self) -> None:
        if not self.criteria and not self.preference:
            raise ValueError("a case needs `criteria` to be judged by, or a `preference`; add one")
        if not self.presets:
            raise ValueError("'presets' is empty; give at least one")
        if self.asks_a_model and not self.judge:
            raise ValueError("the key 'judge' is missing; name the agent profile that is to judge")

    @property
    def asks_a_model(self) -> bool:
        return bool(self.preference) or any(criterion.rubric for criterion in self.criteria)

    @property
    def period(self) -> timedelta | None:
        found = _PERIOD.fullmatch((self.every or "").lower())
        return timedelta(**{_UNITS[found[2]]: int(found[1])}) if found else None


@attrs.frozen
class CaseFile:
    """`node` places errors in the file."""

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
    """Of `a.yaml` and `a.yml`, the first counts."""
    paths = sorted((project.root / CASES).glob("[!.]*"), reverse=True)
    found = {path.stem: path for path in paths if path.suffix.lower() in (".yaml", ".yml")}
    return dict(sorted(found.items()))
