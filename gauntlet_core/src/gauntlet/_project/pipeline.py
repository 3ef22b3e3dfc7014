"""Pipelines: stages of steps, checked as a whole before anything runs."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import min_len

from gauntlet._contracts import hookspecs
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import display_path, read_text, suggest
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._project.expressions import PATH, Condition
from gauntlet._project.step_check import Requirements, StepCheck
from gauntlet._project.step_keys import StepKeys, validate_identifier
from gauntlet._project.yaml import YamlNode


@attrs.frozen(kw_only=True)
class _StageFile:
    id: str = attrs.field(validator=validate_identifier)
    when: str | None = None
    foreach: str | None = None
    steps: list[dict[str, Any]] = attrs.field(validator=min_len(1))


@attrs.frozen(kw_only=True)
class PipelineFile:
    """The keys of a pipeline file. Those of each step depend on its type."""

    name: str
    description: str = ""
    version: int = 1
    vars: dict[str, Any] = attrs.Factory(dict)
    approved: list[str] = attrs.Factory(list)
    stages: list[_StageFile] = attrs.field(validator=min_len(1))


@attrs.frozen
class Stage:
    """Steps that run in order: once, or once for each item of `foreach`."""

    id: str
    when: str | None
    foreach: str | None
    steps: tuple[StepKeys, ...]


@attrs.frozen
class Pipeline:
    """A validated pipeline. `text` is its file, and `requirements` is what its steps declared."""

    name: str
    version: int
    text: str
    vars: dict[str, Any]
    approved: list[str]
    stages: tuple[Stage, ...]
    requirements: Requirements
    inserted: dict[str, str] = attrs.Factory(dict)

    @property
    def notices(self) -> list[str]:
        """The keys that were accepted but have no effect."""
        return self.requirements.notices


class PipelineLoader:
    """Reads one pipeline file against a config and a set of assets."""

    def __init__(self, path: Path, config: Config, assets: Assets) -> None:
        plugins = config.plugins
        self._config = config
        self._assets = assets
        self._plugins = plugins
        self._step_types = plugins.offers(hookspecs.gauntlet_step_types)
        self._variables = plugins.offers(hookspecs.gauntlet_variables)
        self._requirements = Requirements(plugins.documents())
        self._ids: set[tuple[str, str]] = set()
        self._text = read_text(path)
        self._node = YamlNode.parse(self._text, display_path(path))
        self._file = self._node.read(PipelineFile)

    def load(
        self, added: Sequence[str] = (), inserted: Mapping[str, str] | None = None
    ) -> Pipeline:
        """`added` has the YAML of each stage that a run was given later.

        `inserted` has the stages that plugins put in when it started. For a new run they are asked.
        """
        # Read first, so that a mistake in a profile is not reported as the pipeline's.
        _ = self._config.profiles
        file = self._file
        approved = [self._document(index) for index in range(len(file.approved))]
        self._requirements.supplied.update(approved)
        nodes = [self._node["stages"][index] for index in range(len(file.stages))]
        inserted = self._stages_of_plugins() if inserted is None else inserted
        places = {stage.id: index for index, stage in enumerate(file.stages)}
        extra = [(places[before], text) for before, text in inserted.items()]
        for text in added:
            nodes.append(YamlNode.parse(text, "the added stage"))
            file.stages.append(nodes[-1].read(_StageFile))
        for index, text in sorted(extra, reverse=True):
            nodes.insert(index, YamlNode.parse(text, "a plugin's stage"))
            file.stages.insert(index, nodes[index].read(_StageFile))
        stages = tuple(map(self._stage, file.stages, nodes))
        return Pipeline(
            file.name,
            file.version,
            self._text,
            file.vars,
            approved,
            stages,
            self._requirements,
            dict(inserted),
        )

    def _stages_of_plugins(self) -> dict[str, str]:
        hook, inserted = hookspecs.gauntlet_stage_before, {}
        for stage in self._node["stages"].value:
            if before := self._plugins.first(hook, stage=stage, config=self._config):
                inserted[str(stage["id"])] = json.dumps(before)
        return inserted

    def _document(self, index: int) -> str:
        node, known = self._node["approved"][index], self._requirements.documents
        if (name := str(node.value).lower()) not in known:
            raise node.error(f"{node.value!r} is not allowed; {suggest(name, known)}")
        return name

    def _stage(self, stage: _StageFile, node: YamlNode) -> Stage:
        self._claim_id("stage", node)
        self._check_expressions(node, has_item=False)
        steps: dict[str, StepKeys] = {}
        for index in range(len(stage.steps)):
            step_node = node["steps"][index]
            step = self._step(step_node, stage.foreach)
            steps[step.id] = step
            if step.on_fail and step.on_fail.route_to not in steps:
                raise step_node["on_fail"]["route_to"].error(
                    "must be this step or an earlier one of the same stage; "
                    + suggest(step.on_fail.route_to, steps)
                )
            if step.on_fail and not step.on_fail.max_retries:
                remark = "routes only on `resume`, as max_retries is 0"
                self._requirements.notices.append(step_node["on_fail"].describe(remark))
        return Stage(stage.id, stage.when, stage.foreach, tuple(steps.values()))

    def _step(self, node: YamlNode, stage_loop: str | None) -> StepKeys:
        name = node["type"].value
        if not isinstance(name, str) or name not in self._step_types:
            problem = f"no installed plugin has the step type {name!r}" if name else "is missing"
            raise node["type"].error(f"{problem}; {suggest(name, self._step_types)}")
        cls, notice = self._step_types[name], self._requirements.notices.append
        if _has_undeclared_keys(cls):
            raise node["type"].error(
                f"{cls.__name__} has keys; give it @attrs.frozen(kw_only=True)"
            )
        if "agent" in node.value and "agent" not in attrs.fields_dict(cls):
            notice(node["agent"].describe(f"has no effect on a {name} step"))
            node = node.only(key for key in node.value if key != "agent")
        step = node.read(cls, notice)
        self._claim_id("step", node)
        check = StepCheck(
            config=self._config,
            plugins=self._plugins,
            loop=stage_loop or step.foreach,
            later=self._steps_after(step.id),
            effort=step.effort,
            node=node,
            assets=self._assets,
            requirements=self._requirements,
        )
        if stage_loop and step.foreach:
            check.notice("foreach", "has no effect inside a stage that has its own foreach")
        self._check_expressions(node, has_item=check.loop is not None)
        step.check(check)
        return step

    def _steps_after(self, step_id: str) -> Callable[[], list[dict[str, Any]]]:
        def later() -> list[dict[str, Any]]:
            steps = [{"foreach": s.foreach} | step for s in self._file.stages for step in s.steps]
            return steps[[step.get("id") for step in steps].index(step_id) + 1 :]

        return later

    def _claim_id(self, kind: str, node: YamlNode) -> None:
        # Ids name folders, and some file systems ignore case.
        claim = (kind, node["id"].value.lower())
        if claim in self._ids:
            raise node["id"].error(f"another {kind} is called {node['id'].value!r}; rename one")
        self._ids.add(claim)

    def _check_expressions(self, owner: YamlNode, *, has_item: bool) -> None:
        for key in ("foreach", "when"):
            node = owner[key]
            if node.value is None:
                continue
            try:
                if key == "when":
                    self._check_path(Condition.parse(node.value).path, node, has_item=has_item)
                elif re.fullmatch(PATH, node.value):
                    self._check_path(node.value, node, has_item=False)
                else:
                    raise GauntletError("must be a dotted path to a list, such as vars.targets")
            except GauntletError as error:
                raise node.error(str(error)) from None

    def _check_path(self, path: str, node: YamlNode, *, has_item: bool) -> None:
        root, _, rest = path.partition(".")
        key = rest.partition(".")[0]
        if path in self._variables:
            self._requirements.need(self._variables[path].source)
        elif root == "item":
            if not has_item:
                raise GauntletError("there is no `item` here; it exists only under a foreach")
        elif root == "config":
            self._config.check_path(rest)
        elif root == "artifacts":
            if rest not in self._requirements.documents:
                self._requirements.need(rest)
        elif root == "vars":
            if key not in self._file.vars:
                remark = f"{key!r} is not among the pipeline's `vars`, so it counts as unset"
                self._requirements.notices.append(node.describe(remark))
        else:
            known = [*self._variables, *(f"{r}.{rest}" for r in ("config", "vars", "artifacts"))]
            raise GauntletError(f"unknown name {path!r}; {suggest(path, known)}")


def _has_undeclared_keys(cls: type[StepKeys]) -> bool:
    annotated = {k for k, v in inspect.get_annotations(cls).items() if "ClassVar" not in str(v)}
    return not annotated <= attrs.fields_dict(cls).keys()
