"""Builds kits: the project files that a worker needs to run a trial, or to judge it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs

from gauntlet import Adapter, Project, YamlNode, digest, unstructure
from gauntlet.adapters import SkillsAndServers
from gauntlet_evals.case import CaseFile, Preset
from gauntlet_evals.files import File, Files, read_files, text_file
from gauntlet_evals.reviews.case import Bug, Review
from gauntlet_evals.reviews.patches import Patch
from gauntlet_evals.reviews.pipeline import REVIEWER, review_pipeline
from gauntlet_evals.running.profiles import Profiles
from gauntlet_evals.running.reference import Reference
from gauntlet_evals.running.source import local_repository, without_credentials
from gauntlet_evals.trial.job import (
    ASSETS,
    CONFIG,
    FIX,
    PIPELINE,
    REFERENCE,
    REPLAY_CONFIG,
    RUN_ROOT,
    SLUG,
)

_JUDGE_PROMPTS = ("prompts/rubric-", "prompts/eval-")


@attrs.frozen
class Kit:
    """Files for a worker.

    `conditions` describes the settings that affect the result, and `profiles` are the agents that
    will be called.
    """

    files: Files
    conditions: dict[str, str]
    profiles: dict[str, Adapter]


@attrs.frozen
class KitBuilder:
    project: Project
    file: CaseFile
    preset: Preset

    def run_kit(self) -> Kit:
        """The kit for the agent's run. From the case, it contains only the task and the set-up."""
        project, preset, task = self.project, self.preset, self.file.case.task
        if review := self.file.case.review:
            return self._review_kit(review)
        node, agent = self.file.node_of(preset), preset.agent or "builder"
        if preset.panel:
            raise node["panel"].error("only a case with a `review` has one; use `agent`")
        role = "builder" if preset.pipeline else agent
        agents = Profiles.of(project).with_preset(preset, role, node)
        if preset.pipeline:
            with node["pipeline"].blaming():
                pipeline = project.pipeline(preset.pipeline)
            files = {
                PIPELINE: text_file(pipeline.text),
                f"{RUN_ROOT}/{SLUG}/prd.md": text_file(task),
            }
            used = [use.profile for use in pipeline.requirements.agents]
            assets = pipeline.requirements.assets
            customised = agent != role or preset.model or preset.skills or preset.mcp_servers
            if customised and role not in used:
                raise node["pipeline"].error("has no `builder` role for the preset's agent")
            name = f"{preset.pipeline} {digest(pipeline.text)[-8:]}"
        else:
            step = {"id": "work", "type": "agent_task", "agent": role, "prompt_text": task}
            files, used, assets, name = _one_step("trial", step), [role], set(), "none"
        own = self._overridden_assets(assets, for_judging=False)
        profiles = {("builder" if each == role else each): agents.profile(each) for each in used}
        conditions = {
            "task": task,
            "repo": without_credentials(preset.repo),
            "ref": preset.ref,
            "setup": self._setup or "none",
            "pipeline": name,
            **{f"agent {each}": _describe(profile) for each, profile in profiles.items()},
            **dict(_skill_and_server_hashes(project.root, agents.profile(role))),
        }
        return self._kit(agents, used, files, own, conditions, setup=self._setup)

    def judging_kit(self, reference: Reference) -> Kit:
        case, agents = self.file.case, Profiles.of(self.project)
        judge = case.judge if case.needs_model else None
        if case.review:
            return self._scoring_kit(case.review.bug, judge)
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
        with self.file.node_at("judge").blaming():
            conditions = {
                "judge": judge and _describe(self.project.config.profile(judge)),
                "persona": self.preset.persona,
                "reference": _hash(reference.files) if reference.files else None,
                "preference": case.preference and json.dumps(step["preference"]),
                **{f"criterion {criterion.id}": criterion.text for criterion in case.criteria},
                **{f"tests of {each.id}": each.must_pass for each in case.criteria},
            }
        files = {f"{REFERENCE}/{name}": each for name, each in reference.files.items()}
        return self._kit(
            agents,
            [judge] if judge else [],
            files | _one_step("judging", step),
            self._overridden_assets((), for_judging=True),
            {name: value for name, value in conditions.items() if value},
        )

    def _review_kit(self, review: Review) -> Kit:
        """The change is in the repository, and nothing in this kit tells whether it has a bug."""
        project, preset, task = self.project, self.preset, self.file.case.task
        node, role = self.file.node_of(preset), preset.agent or REVIEWER
        pipeline = review_pipeline(project, preset, node, task)
        used = [use.profile for use in pipeline.requirements.agents]
        agents, hashes = Profiles.of(project), {}
        if role in used and not preset.panel:
            agents = agents.with_preset(preset, role, node, edits=False)
            hashes = dict(_skill_and_server_hashes(project.root, agents.profile(role)))
        elif preset.model or preset.skills or preset.mcp_servers:
            raise node["pipeline"].error("has no `reviewer` role; name the preset's `agent`")
        names = {} if preset.pipeline else {role: REVIEWER}
        # Two presets that differ only in their reviewer have the same pipeline.
        steps = pipeline.text.replace(json.dumps(role), json.dumps(names.get(role, role)))
        rules = json.dumps(project.config.values.get("review"), sort_keys=True, default=str)
        conditions = {
            "task": task,
            "repo": without_credentials(preset.repo),
            "ref": preset.ref,
            "change": Patch.load(
                project.root, review.change, self.file.node["review"]["change"]
            ).hash,
            **({"base": self._base_patch(review.base).hash} if review.base else {}),
            "setup": self._setup or "none",
            "pipeline": f"{preset.pipeline or 'review'} {digest(steps)[-8:]}",
            "review rules": digest(rules)[-8:],
            **{f"agent {names.get(each, each)}": _describe(agents.profile(each)) for each in used},
            **hashes,
        }
        own = self._overridden_assets(pipeline.requirements.assets, for_judging=False)
        files = {PIPELINE: text_file(pipeline.text)}
        return self._kit(
            agents, used, files, own, conditions, setup=self._setup, runs_commands=True
        )

    def _scoring_kit(self, bug: Bug | None, judge: str | None) -> Kit:
        agents, conditions = Profiles.of(self.project), {}
        step = {"id": "judge", "type": "eval_review_scoring", "bug": unstructure(bug)}
        files = _one_step("judging", step | {"judge": judge})
        if bug and judge:
            with self.file.node_at("judge").blaming():
                conditions["judge"] = _describe(self.project.config.profile(judge))
            conditions["bug"] = digest(json.dumps(step["bug"]))[-8:]
        if bug and bug.fix:
            fix = Patch.load(self.project.root, bug.fix, self.file.node["review"]["bug"]["fix"])
            conditions["fix"], files[FIX] = fix.hash, File(fix.content)
            files[REPLAY_CONFIG] = _yaml_file(self._config(agents, self._setup))
        own = self._overridden_assets((), for_judging=True)
        used = [judge] if judge else []
        return self._kit(agents, used, files, own, conditions, runs_commands=FIX in files)

    def _base_patch(self, name: str) -> Patch:
        return Patch.load(self.project.root, name, self.file.node["review"]["base"])

    @property
    def _is_this_repository(self) -> bool:
        return local_repository(self.project.root, self.preset.repo) == self.project.root

    @property
    def _setup(self) -> str | None:
        usual = self.project.config.core.worktree.setup if self._is_this_repository else None
        return self.file.case.setup or usual

    def _overridden_assets(self, used: Iterable[str], *, for_judging: bool) -> Files:
        assets = self.project.assets
        names = (n for n in assets.overrides(used) if n.startswith(_JUDGE_PROMPTS) == for_judging)
        return {name: text_file(assets.read(name)) for name in names}

    def _kit(
        self,
        agents: Profiles,
        used: list[str],
        files: Files,
        assets: Files,
        conditions: dict[str, str],
        setup: str | None = None,
        runs_commands: bool = False,
    ) -> Kit:
        root = self.project.root
        profiles = {name: agents.profile(name) for name in used}
        if runs_commands or any(profile.uses_tools for profile in profiles.values()):
            consulted = (rung.profile for rung in self.project.plugins.rungs().values())
            profiles |= {name: agents.profile(name) for name in consulted if name in agents.raw}
        everything = {
            **read_files(root, (path for each in profiles.values() for path in each.files(root))),
            **{f"{ASSETS}/{name}": each for name, each in assets.items()},
            **files,
            CONFIG: _yaml_file(self._config(agents, setup)),
        }
        hashes = {name: _hash({name: each}) for name, each in assets.items()}
        return Kit(everything, conditions | hashes, profiles)

    def _config(self, agents: Profiles, setup: str | None) -> dict[str, Any]:
        """The project's config, without notifications, the console, or copying of secret files."""
        config = self.project.config
        written = YamlNode.load(config.path).value if config.path.exists() else None
        return {
            **{key: value for key, value in (written or {}).items() if key != "web"},
            **({"notify": {"kinds": []}} if "notify" in config.values else {}),
            **self._sandbox(written),
            "base_branch": "main",
            "run_root": RUN_ROOT,
            "asset_root": ASSETS,
            "agents": agents.portable,
            "worktree": {
                **(_setup_settings(setup) if setup else {"setup": None}),
                # What the set-up creates is no part of a change under review.
                **({"stage_setup": False} if self.file.case.review else {}),
                "setup_timeout_s": config.core.worktree.setup_timeout_s,
                "python_path": self.project.python_path() if self._is_this_repository else [],
            },
        }

    def _sandbox(self, written: dict[str, Any] | None) -> dict[str, Any]:
        """Each trial has a new repository, so the trials of a case share tool caches by name."""
        config = self.project.config
        section = (written or {}).get("sandbox") if config.path.exists() else {}
        if section is None or "sandbox" not in config.values:
            return {}
        name = digest(f"{self.project.root} {self.file.case.task}")[-12:]
        return {"sandbox": {"cache_name": f"eval-{name}", **section}}


def _setup_settings(setup: str) -> dict[str, Any]:
    """Run the set-up only once, and stage its changes: it may add files or bugs for the task."""
    return {"setup": setup, "stage_setup": True, "setup_inputs": []}


def _one_step(name: str, step: dict[str, Any]) -> Files:
    return {PIPELINE: _yaml_file({"name": name, "stages": [{"id": name, "steps": [step]}]})}


def _yaml_file(data: object) -> File:
    return text_file(json.dumps(data, indent=1, default=str))


def _describe(profile: Adapter) -> str:
    label = "(partly judged)" if profile.partly_judged else None
    return " ".join(filter(None, (profile.kind, profile.model, profile.effort, label)))


def _skill_and_server_hashes(root: Path, profile: Adapter) -> Iterator[tuple[str, str]]:
    if isinstance(profile, SkillsAndServers):
        for folder in profile.skill_folders(root):
            yield f"skill {folder.name}", _hash(read_files(folder, [folder]))
        for name, server in profile.mcp_servers.items():
            files = read_files(root, SkillsAndServers(mcp_servers={name: server}).files(root))
            yield f"MCP server {name}", digest(repr((server, files)))[-8:]


def _hash(files: Files) -> str:
    return digest(repr(sorted(files.items())))[-8:]
