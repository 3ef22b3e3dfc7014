"""Decides which trials to run or judge: for a new cycle, a resumed one, or one judged again."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

import attrs

from gauntlet import GauntletError, Git, Pipeline, Project, digest, suggest
from gauntlet_evals.case import CASES, Case, CaseFile, Preset
from gauntlet_evals.files import read_files
from gauntlet_evals.results.records import FORMAT, Conditions, CycleHead, Trial
from gauntlet_evals.results.store import RESULTS, Cycle, Results
from gauntlet_evals.reviews.patches import add_change
from gauntlet_evals.reviews.pipeline import review_pipeline
from gauntlet_evals.running.kits import Kit, KitBuilder
from gauntlet_evals.running.profile_settings import profile_settings, with_judge
from gauntlet_evals.running.reference import load_reference, reference_paths
from gauntlet_evals.running.source import local_repository, snapshot, without_credentials
from gauntlet_evals.trial.job import DIFF, LEDGER, TRACE, WORK, Job

_RESUME_DELAY = timedelta(hours=1)


@attrs.frozen(kw_only=True)
class Plan:
    """The `trials` to do. `kits` has the run kit and the judging kit of each selected preset.

    When a cycle is judged again, `earlier_head` is its head from before.
    """

    results: Results
    cycle: Cycle
    kits: dict[str, tuple[Kit, Kit]]
    trials: list[Trial]
    announcement: str
    earlier_head: CycleHead | None = None

    def undo_if_idle(self) -> None:
        """If nothing was done, remove the empty cycle, or restore the earlier verdicts."""
        if not self.cycle.has_started:
            shutil.rmtree(self.cycle.folder)
        else:
            self.restore_verdicts()

    def restore_verdicts(self) -> None:
        """If judging again gave no verdict at all, go back to the earlier criteria and judge."""
        if self.earlier_head and not any(each.findings for each in self.cycle.trials.values()):
            self.results.save(self.earlier_head, self.cycle.number)

    def job(self, trial: Trial) -> Job:
        conditions = self.cycle.head.conditions[trial.preset]
        folder = self.cycle.trial_folder(trial)
        run_kit, judging_kit = self.kits[trial.preset]
        return Job(
            case_id=digest(str(self.results.folder))[-10:],
            cycle=self.cycle.head.uid,
            trial=trial,
            basis=conditions.basis,
            is_review=self.cycle.head.case.review is not None,
            source=(self.results.sources / conditions.source).read_bytes(),
            run_kit=run_kit.files,
            judging_kit=judging_kit.files,
            evidence=read_files(folder, (folder / name for name in (DIFF, TRACE, WORK, LEDGER))),
        )


@attrs.frozen
class Planner:
    """Makes plans.

    The caller must hold the case's lock. If `local` is true, it also checks that the agents are
    available on this machine.
    """

    project: Project
    file: CaseFile
    results: Results
    local: bool

    def run(self, wanted: Sequence[str], hidden: Sequence[str], *, new_cycle: bool) -> Plan:
        """Plan a new cycle, or the rest of the latest. `hidden` comes from `hidden_paths`."""
        case = self.file.case
        presets = chosen_presets(case.presets, wanted)
        kits = self._kits(presets)
        self._require_agents([kit for pair in kits.values() for kit in pair])
        latest = None if new_cycle else self.results.latest_with(kits.keys())
        if latest and _pending(latest, presets) and _can_resume(latest.head, presets, kits):
            plan = self._plan(latest, kits, _pending(latest, presets), "resuming")
            if not self._has_new_commits(latest, presets):
                return plan
            if latest.has_started:
                remark = "; the code has moved on since then; pass --new to use the current code"
                return attrs.evolve(plan, announcement=plan.announcement + remark)
        head = CycleHead(
            format=FORMAT,
            uid=uuid.uuid4().hex[:10],
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            case=_without_secrets(case),
            conditions=dict(self._conditions(presets, kits, hidden)),
        )
        cycle = self.results.save(
            head, latest.number if latest and not latest.has_started else None
        )
        return self._plan(cycle, kits, _pending(cycle, presets), "starting")

    def remaining(self, wanted: Sequence[str]) -> list[Trial] | None:
        """The pending trials of the latest cycle, or None if there is none with these settings.

        This changes nothing, and needs no lock.
        """
        presets = chosen_presets(self.file.case.presets, wanted)
        kits = self._kits(presets)
        latest = self.results.latest_with(kits.keys())
        if latest and _can_resume(latest.head, presets, kits):
            return _pending(latest, presets)
        return None

    def judge(self, number: int | None, *, only_unjudged: bool) -> Plan:
        """Plan to judge a cycle again, with the current criteria and the original task."""
        cycle, current = self.results.cycle(number), self.file.case
        personas = {preset.id: preset.persona for preset in current.presets}
        original = cycle.head.case
        presets = [attrs.evolve(p, persona=personas.get(p.id, p.persona)) for p in original.presets]
        case = attrs.evolve(current, task=original.task, setup=original.setup, presets=presets)
        file = attrs.evolve(self.file, case=case)
        reference = load_reference(self.project, self.file)
        kits = {
            preset.id: (
                Kit({}, {}, {}),
                KitBuilder(self.project, file, preset).judging_kit(reference),
            )
            for preset in presets
            if preset.id in cycle.head.conditions
        }
        self._require_agents([kit for _, kit in kits.values()])
        conditions = {
            name: _judged_with(cycle.head.conditions[name], case, kit)
            for name, (_, kit) in kits.items()
        }
        before, head = cycle.head, attrs.evolve(cycle.head, case=case, conditions=conditions)
        cycle = self.results.save(head, cycle.number)
        trials = [
            trial
            for trial in cycle.trials.values()
            if trial.execution.can_be_judged and not (only_unjudged and trial.findings)
        ]
        plan = self._plan(cycle, kits, trials, "judging")
        others = ", ".join(preset.id for preset in current.presets if preset.id not in kits)
        remark = f"; {others} did not run in this cycle; see --cycle" if others else ""
        return attrs.evolve(plan, announcement=plan.announcement + remark, earlier_head=before)

    def _kits(self, presets: list[Preset]) -> dict[str, tuple[Kit, Kit]]:
        reference = load_reference(self.project, self.file)
        builders = {preset.id: KitBuilder(self.project, self.file, preset) for preset in presets}
        return {
            name: (each.run_kit(), each.judging_kit(reference)) for name, each in builders.items()
        }

    def _has_new_commits(self, cycle: Cycle, presets: list[Preset]) -> bool:
        repositories = ((each, local_repository(self.project.root, each.repo)) for each in presets)
        return any(
            path
            and path.is_dir()
            and Git(path).resolve(each.ref) != cycle.head.conditions[each.id].commit
            for each, path in repositories
        )

    def _plan(
        self, cycle: Cycle, kits: dict[str, tuple[Kit, Kit]], trials: list[Trial], verb: str
    ) -> Plan:
        commits = dict.fromkeys(cycle.head.conditions[name].commit[:10] for name in kits)
        return Plan(
            results=self.results,
            cycle=cycle,
            kits=kits,
            trials=trials,
            announcement=f"{self.file.name}: {verb} cycle {cycle.number}, on {', '.join(commits)}",
        )

    def _conditions(
        self, presets: list[Preset], kits: dict[str, tuple[Kit, Kit]], excluded: Sequence[str]
    ) -> Iterator[tuple[str, Conditions]]:
        @cache
        def source(repo: str, ref: str) -> tuple[str, str]:
            return snapshot(self.project.root, repo, ref, excluded, self.results.sources)

        @cache
        def with_change(bundle: str) -> str:
            case, node, path = self.file.case, self.file.node, self.results.sources / bundle
            if case.review is None:
                return bundle
            root = self.project.root
            return add_change(root, case.review, node["review"], case.task, path, excluded)

        for preset in presets:
            with self.file.node_of(preset).blaming():
                commit, bundle = source(preset.repo, preset.ref)
            bundle = with_change(bundle)
            run, judged = (kit.conditions for kit in kits[preset.id])
            profiles = profile_settings(self.file.case, preset, *kits[preset.id])
            yield (
                preset.id,
                Conditions(commit=commit, source=bundle, run=run, judged=judged, profiles=profiles),
            )

    def _require_agents(self, kits: list[Kit]) -> None:
        if not self.local:
            return
        for name, profile in (pair for kit in kits for pair in kit.profiles.items()):
            try:
                profile.preflight(self.project.root)
            except GauntletError as error:
                raise GauntletError(self.project.config.describe_profile(name, error)) from None


def hidden_paths(project: Project) -> list[str]:
    """What no trial may see. This reads every case, so call it once for all of them."""
    return [CASES, RESULTS, *reference_paths(project)]


def pipeline_of(project: Project, file: CaseFile, preset: Preset) -> Pipeline | None:
    """The pipeline that a preset's trials run, or None if one agent does the task alone."""
    if file.case.review:
        return review_pipeline(project, preset, file.node_of(preset), file.case.task)
    return project.pipeline(preset.pipeline) if preset.pipeline else None


def is_due(file: CaseFile, results: Results) -> bool:
    period, last = file.case.period, results.last_start
    if period is None or last is None:
        return period is not None
    latest = results.latest_with(preset.id for preset in file.case.presets)
    if latest and _pending(latest, file.case.presets):
        period = min(period, _RESUME_DELAY)
    return datetime.now(UTC) - last >= period


def chosen_presets(presets: list[Preset], wanted: Sequence[str]) -> list[Preset]:
    known = [preset.id for preset in presets]
    for name in wanted:
        if name not in known:
            raise GauntletError(f"there is no preset {name!r}; {suggest(name, known)}")
    return [preset for preset in presets if preset.id in wanted or not wanted]


def _pending(cycle: Cycle, presets: list[Preset]) -> list[Trial]:
    return [trial for each in presets for trial in cycle.trials_of(each.id) if trial.is_pending]


def _can_resume(head: CycleHead, presets: list[Preset], kits: dict[str, tuple[Kit, Kit]]) -> bool:
    """Whether the settings are unchanged. New commits do not matter: a cycle keeps its own."""
    runs = {preset.id: preset.runs for preset in head.presets}
    return all(
        runs.get(preset.id) == preset.runs
        and [kit.conditions for kit in kits[preset.id]]
        == [head.conditions[preset.id].run, head.conditions[preset.id].judged]
        and head.conditions[preset.id].profiles
        in (None, profile_settings(head.case, preset, *kits[preset.id]))
        for preset in presets
    )


def _judged_with(conditions: Conditions, case: Case, kit: Kit) -> Conditions:
    profiles = None if conditions.profiles is None else with_judge(conditions.profiles, case, kit)
    return attrs.evolve(conditions, judged=kit.conditions, profiles=profiles)


def _without_secrets(case: Case) -> Case:
    """Remove URL credentials and MCP servers, which may contain secrets."""
    presets = [
        attrs.evolve(p, repo=without_credentials(p.repo), mcp_servers={}) for p in case.presets
    ]
    return attrs.evolve(case, presets=presets)
