"""The case file, with a task, its criteria and its presets, and the file that a set shares."""

import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path

import attrs
from attrs.validators import ge, le, max_len

from gauntlet import GauntletError, Project, YamlNode, display_path, suggest
from gauntlet.adapters import SkillsAndServers
from gauntlet.grading import Criterion, validate_id, validate_unique_ids
from gauntlet_evals.reviews.case import Review
from gauntlet_evals.reviews.records import FOUND

CASES = ".gauntlet/evals"
SETS = f"{CASES}/sets"

_NAME = re.compile(r"\w[\w.-]{0,63}")
_PERIOD = re.compile(r"([1-9]\d{0,3}) ?(m|h|d|w)")
_PREFERRED_JUDGES = ("grader", "escalation", "reviewer")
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
class CaseCriterion(Criterion):
    """`must_pass` is a file of the reference. It lists the tests that the `check` must pass."""

    must_pass: str | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.must_pass is not None and not self.check:
            raise ValueError("`must_pass` needs a `check` that runs the tests; add one")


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
class CaseSet:
    """What the cases of a set share, unless they say otherwise."""

    presets: list[Preset] = attrs.field(factory=list, validator=validate_unique_ids)
    judge: str | None = None
    setup: str | None = None


@attrs.frozen(kw_only=True)
class Case:
    task: str = attrs.field(validator=_not_blank)
    set: str | None = None
    ref: str | None = None
    judge: str | None = None
    criteria: list[CaseCriterion] = attrs.field(factory=list, validator=validate_unique_ids)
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
    def graded(self) -> Sequence[Criterion]:
        """The criteria that decide whether a trial passes. A bug to find counts as one."""
        bug = self.review.bug if self.review else None
        return [Criterion(id=FOUND, rubric=bug.defect)] if bug else self.criteria

    @property
    def period(self) -> timedelta | None:
        found = _PERIOD.fullmatch((self.every or "").lower())
        return timedelta(**{_UNITS[found[2]]: int(found[1])}) if found else None


@attrs.frozen
class CaseFile:
    """A loaded case. `node`, and its set's `shared`, give error messages their file and line."""

    name: str
    case: Case
    node: YamlNode
    shared: YamlNode | None = None

    def node_at(self, key: str) -> YamlNode:
        """The place where a key of the case is written: its own file, or else its set's."""
        if self.node[key].value is None and self.shared and self.shared[key].value is not None:
            return self.shared[key]
        return self.node[key]

    def node_of(self, preset: Preset) -> YamlNode:
        presets = self.case.presets
        return self.node_at("presets")[presets.index(preset)] if preset in presets else self.node


def default_judge(project: Project) -> str:
    """The profile that a new case names as its judge."""
    agents = project.config.core.agents
    return next((each for each in (*_PREFERRED_JUDGES, *agents) if each in agents), "grader")


def case_path(project: Project, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise GauntletError(f"{name!r} cannot name a case; use letters, digits, '-' and '_'")
    return _case_files(project).get(name, project.root / CASES / f"{name}.yaml")


def case_names(project: Project) -> list[str]:
    return list(_case_files(project))


def set_names(project: Project) -> list[str]:
    """The sets. If a case has the same name as a set, the name means the case."""
    cases = _case_files(project)
    return [name for name in _yaml_files(project.root / SETS) if name not in cases]


def cases_by_set(project: Project) -> dict[str, list[str]]:
    """The names of the cases of each set that has any."""
    found: dict[str, list[str]] = {}
    sets = set_names(project)
    for case, path in _case_files(project).items() if sets else ():
        if (name := YamlNode.load(path)["set"].value) in sets:
            found.setdefault(name, []).append(case)
    return found


def cases_in_set(project: Project, name: str) -> list[str]:
    if found := cases_by_set(project).get(name):
        return found
    raise GauntletError(f"the set {name!r} has no case; add `set: {name}` to a file in {CASES}")


def expand_sets(project: Project, names: Iterable[str]) -> list[str]:
    """Replace each set's name with the names of its cases. No case is given twice."""
    sets = set_names(project)
    groups = (cases_in_set(project, name) if name in sets else [name] for name in names)
    return list(dict.fromkeys(name for group in groups for name in group))


def load_case(project: Project, name: str) -> CaseFile:
    """Load a case, with the keys that it takes from its set, and with each preset's `ref`."""
    path, names = case_path(project, name), case_names(project)
    if name not in names:
        known = [*names, *set_names(project)]
        remedy = suggest(name, known) if names else f"make it with `gauntlet eval new {name}`"
        raise GauntletError(f"there is no {display_path(path)}; {remedy}")
    node = YamlNode.load(path)
    shared = _load_set(project, node["set"])
    keys = (shared.value or {}) if shared else {}
    inherited = {key: value for key, value in keys.items() if node[key].value is None}
    case = (attrs.evolve(node, value=node.value | inherited) if inherited else node).read(Case)
    file = CaseFile(name, case, node, shared)
    presets = [
        attrs.evolve(each, ref=case.ref)
        if case.ref and file.node_of(each)["ref"].value is None
        else each
        for each in case.presets
    ]
    return attrs.evolve(file, case=attrs.evolve(case, presets=presets))


def _load_set(project: Project, name: YamlNode) -> YamlNode | None:
    if not isinstance(name.value, str):
        return None
    if name.value in _case_files(project):
        raise name.error(f"a case is also named {name.value!r}; rename the case or the set")
    files = _yaml_files(project.root / SETS)
    if name.value not in files:
        remedy = suggest(name.value, files) if files else "create it; it may be empty"
        raise name.error(f"there is no {SETS}/{name.value}.yaml; {remedy}")
    node = YamlNode.load(files[name.value])
    if node.value is not None:
        node.read(CaseSet)
    return node


def _case_files(project: Project) -> dict[str, Path]:
    return _yaml_files(project.root / CASES)


def _yaml_files(folder: Path) -> dict[str, Path]:
    """The files by name. If both `a.yaml` and `a.yml` exist, `a.yaml` is used."""
    paths = sorted(folder.glob("[!.]*"), reverse=True)
    found = {path.stem: path for path in paths if path.suffix.lower() in (".yaml", ".yml")}
    return dict(sorted(found.items()))
