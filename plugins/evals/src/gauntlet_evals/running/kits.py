"""All that a worker needs of this project to run a preset's trial, and to judge it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs

from gauntlet import Adapter, Equipment, Project, YamlNode, digest, unstructure
from gauntlet_evals.case import CaseFile, Preset
from gauntlet_evals.files import Files, gather, text_file
from gauntlet_evals.running.cast import Cast
from gauntlet_evals.running.reference import Reference
from gauntlet_evals.running.source import local_repository, without_login
from gauntlet_evals.trial.job import ASSETS, PIPELINE, REFERENCE, RUN_ROOT, SLUG

_JUDGES_PROMPTS = ("prompts/rubric-", "prompts/eval-")
# JSON lets these stand as they are, and YAML does not.


@attrs.frozen
class Kit:
    """`conditions` say in words what a result depends on. `profiles` are those that it calls."""

    files: Files
    conditions: dict[str, str]
    profiles: dict[str, Adapter]


@attrs.frozen
class Packer:
    project: Project
    file: CaseFile
    preset: Preset

    def run_kit(self) -> Kit:
        """It holds nothing of the case but the task and the set-up."""
        project, preset, task = self.project, self.preset, self.file.case.task
        node, role = self.file.node_of(preset), "builder" if preset.pipeline else preset.agent
        cast = Cast.of(project).with_preset(preset, role, node)
        if preset.pipeline:
            with node["pipeline"].blaming():
                pipeline = project.pipeline(preset.pipeline)
            files = {
                PIPELINE: text_file(pipeline.text),
                f"{RUN_ROOT}/{SLUG}/prd.md": text_file(task),
            }
            used, assets = (
                [use.profile for use in pipeline.requirements.agents],
                pipeline.requirements.assets,
            )
            if role not in used and (
                preset.agent != role or preset.model or preset.skills or preset.mcp_servers
            ):
                raise node["pipeline"].error("has no `builder` for the preset's agent to play")
            name = f"{preset.pipeline} {digest(pipeline.text)[-8:]}"
        else:
            step = {"id": "work", "type": "agent_task", "agent": role, "prompt_text": task}
            files, used, assets, name = _one_step("trial", step), [role], set(), "none"
        own = self._own_assets(assets, for_judging=False)
        profiles = {("builder" if each == role else each): cast.profile(each) for each in used}
        conditions = {
            "task": task,
            "repo": without_login(preset.repo),
            "ref": preset.ref,
            "setup": self._setup or "none",
            "pipeline": name,
            **{f"agent {each}": _described(profile) for each, profile in profiles.items()},
            **dict(_equipment(project.root, cast.profile(role))),
        }
        return self._kit(cast, used, files, own, conditions, setup=self._setup)

    def judging_kit(self, reference: Reference) -> Kit:
        case, cast = self.file.case, Cast.of(self.project)
        judge = case.judge if case.asks_a_model else None
        step = {
            "id": "judge",
            "type": "eval_judging",
            "task": case.task,
            "criteria": unstructure(case.criteria),
            "preference": unstructure(case.preference),
            "judge": judge,
            "persona": self.preset.persona,
            "reference": judge and reference.text,
            "setup": self._setup,
        }
        with self.file.node["judge"].blaming():
            conditions = {
                "judge": judge and _described(self.project.config.profile(judge)),
                "persona": self.preset.persona,
                "reference": _hash(reference.files) if reference.files else None,
                "preference": case.preference and json.dumps(step["preference"]),
                **{f"criterion {criterion.id}": criterion.text for criterion in case.criteria},
            }
        files = {f"{REFERENCE}/{name}": each for name, each in reference.files.items()}
        return self._kit(
            cast,
            [judge] if judge else [],
            files | _one_step("judging", step),
            self._own_assets((), for_judging=True),
            {name: words for name, words in conditions.items() if words},
        )

    @property
    def _is_this_repository(self) -> bool:
        return local_repository(self.project.root, self.preset.repo) == self.project.root

    @property
    def _setup(self) -> str | None:
        usual = self.project.config.core.worktree.setup if self._is_this_repository else None
        return self.file.case.setup or usual

    def _own_assets(self, used: Iterable[str], *, for_judging: bool) -> Files:
        assets = self.project.assets
        names = (n for n in assets.overrides(used) if n.startswith(_JUDGES_PROMPTS) == for_judging)
        return {name: text_file(assets.read(name)) for name in names}

    def _kit(
        self,
        cast: Cast,
        used: list[str],
        files: Files,
        assets: Files,
        conditions: dict[str, str],
        setup: str | None = None,
    ) -> Kit:
        root = self.project.root
        profiles = {name: cast.profile(name) for name in used}
        if any(profile.uses_tools for profile in profiles.values()):
            consulted = (rung.profile for rung in self.project.plugins.rungs().values())
            profiles |= {name: cast.profile(name) for name in consulted if name in cast.written}
        everything = {
            **gather(root, (path for each in profiles.values() for path in each.files(root))),
            **{f"{ASSETS}/{name}": each for name, each in assets.items()},
            **files,
            ".gauntlet/config.yaml": text_file(_as_yaml(self._config(cast, setup))),
        }
        hashes = {name: _hash({name: each}) for name, each in assets.items()}
        return Kit(everything, conditions | hashes, profiles)

    def _config(self, cast: Cast, setup: str | None) -> dict[str, Any]:
        """The project's own, less what would reach its owner or copy their secrets."""
        config = self.project.config
        written = YamlNode.load(config.path).value if config.path.exists() else None
        return {
            **{key: value for key, value in (written or {}).items() if key != "web"},
            **({"notify": {"kinds": []}} if "notify" in config.values else {}),
            "base_branch": "main",
            "run_root": RUN_ROOT,
            "asset_root": ASSETS,
            "agents": cast.portable,
            "worktree": {
                **(_as_the_start_of_the_task(setup) if setup else {"setup": None}),
                "setup_timeout_s": config.core.worktree.setup_timeout_s,
                "python_path": self.project.python_path() if self._is_this_repository else [],
            },
        }


def _as_the_start_of_the_task(setup: str) -> dict[str, Any]:
    """A case's set-up may plant files or faults, so git is to see them, and it runs only once."""
    return {"setup": f"(\n{setup}\n) && git add --all", "setup_inputs": []}


def _one_step(name: str, step: dict[str, Any]) -> Files:
    pipeline = {"name": name, "stages": [{"id": name, "steps": [step]}]}
    return {PIPELINE: text_file(_as_yaml(pipeline))}


def _as_yaml(data: object) -> str:
    return json.dumps(data, indent=1, default=str)


def _described(profile: Adapter) -> str:
    return " ".join(filter(None, (profile.adapter, profile.model, profile.effort)))


def _equipment(root: Path, profile: Adapter) -> Iterator[tuple[str, str]]:
    if isinstance(profile, Equipment):
        for folder in profile.skill_folders(root):
            yield f"skill {folder.name}", _hash(gather(folder, [folder]))
        for name, server in profile.mcp_servers.items():
            files = gather(root, Equipment(mcp_servers={name: server}).files(root))
            yield f"MCP server {name}", digest(repr((server, files)))[-8:]


def _hash(files: Files) -> str:
    return digest(repr(sorted(files.items())))[-8:]
