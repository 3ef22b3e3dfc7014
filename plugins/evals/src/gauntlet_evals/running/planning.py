"""The trials to do: those of a new cycle, of one that was cut short, or of one to judge anew."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

import attrs

from gauntlet import GauntletError, Git, Project, digest, suggest
from gauntlet_evals.case import CASES, Case, CaseFile, Preset
from gauntlet_evals.files import gather
from gauntlet_evals.results.records import FORMAT, Conditions, CycleHead, Trial
from gauntlet_evals.results.store import RESULTS, Cycle, Results
from gauntlet_evals.running.kits import Kit, Packer
from gauntlet_evals.running.reference import load_reference, reference_paths
from gauntlet_evals.running.source import local_repository, snapshot, without_login
from gauntlet_evals.trial.job import DIFF, TRACE, WORK, Job

_PAUSE_BEFORE_RESUMING = timedelta(hours=1)


@attrs.frozen(kw_only=True)
class Plan:
    """`kits` has each chosen preset's for running and for judging. `trials` are those to do.

    `earlier_head` is the cycle's from before it was to be judged anew.
    """

    results: Results
    cycle: Cycle
    kits: dict[str, tuple[Kit, Kit]]
    trials: list[Trial]
    announcement: str
    earlier_head: CycleHead | None = None

    def undo_if_idle(self) -> None:
        """A command that achieved nothing leaves no empty cycle, and takes no verdict away."""
        if not self.cycle.has_begun:
            shutil.rmtree(self.cycle.folder)
        elif self.earlier_head and not any(each.findings for each in self.cycle.trials.values()):
            self.results.save(self.earlier_head, self.cycle.number)

    def job(self, trial: Trial) -> Job:
        conditions, folder = (
            self.cycle.head.conditions[trial.preset],
            self.cycle.trial_folder(trial),
        )
        run_kit, judging_kit = self.kits[trial.preset]
        return Job(
            family=digest(str(self.results.folder))[-10:],
            cycle=self.cycle.head.uid,
            trial=trial,
            basis=conditions.basis,
            source=(self.results.sources / conditions.source).read_bytes(),
            run_kit=run_kit.files,
            judging_kit=judging_kit.files,
            evidence=gather(folder, (folder / name for name in (DIFF, TRACE, WORK))),
        )


@attrs.frozen
class Planner:
    """The case's lock must be held. With `here`, this machine has to have the agents."""

    project: Project
    file: CaseFile
    results: Results
    here: bool

    def run(self, wanted: Sequence[str], *, afresh: bool) -> Plan:
        case, reference = self.file.case, load_reference(self.project, self.file)
        presets = _chosen(case.presets, wanted)
        packers = {preset.id: Packer(self.project, self.file, preset) for preset in presets}
        kits = {
            name: (each.run_kit(), each.judging_kit(reference)) for name, each in packers.items()
        }
        self._require_agents([kit for pair in kits.values() for kit in pair])
        latest = None if afresh else self.results.latest_with(kits.keys())
        if latest and _pending(latest, presets) and _can_go_on(latest.head, presets, kits):
            plan = self._plan(latest, kits, _pending(latest, presets), "resuming")
            if not self._has_moved_on(latest, presets):
                return plan
            if latest.has_begun:
                remark = "; the code has moved on since, and --new starts from today's"
                return attrs.evolve(plan, announcement=plan.announcement + remark)
        head = CycleHead(
            format=FORMAT,
            uid=uuid.uuid4().hex[:10],
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            case=_as_stored(case),
            conditions=dict(self._conditions(presets, kits)),
        )
        cycle = self.results.save(head, latest.number if latest and not latest.has_begun else None)
        return self._plan(cycle, kits, _pending(cycle, presets), "starting")

    def judge(self, number: int | None, *, only_unjudged: bool) -> Plan:
        """By the case's criteria as they are now, and the task that the trials were given."""
        cycle, now = self.results.cycle(number), self.file.case
        personas = {preset.id: preset.persona for preset in now.presets}
        then = cycle.head.case
        presets = [attrs.evolve(p, persona=personas.get(p.id, p.persona)) for p in then.presets]
        case = attrs.evolve(now, task=then.task, setup=then.setup, presets=presets)
        file, reference = (
            attrs.evolve(self.file, case=case),
            load_reference(self.project, self.file),
        )
        kits = {
            preset.id: (Kit({}, {}, {}), Packer(self.project, file, preset).judging_kit(reference))
            for preset in presets
            if preset.id in cycle.head.conditions
        }
        self._require_agents([kit for _, kit in kits.values()])
        conditions = {
            name: attrs.evolve(cycle.head.conditions[name], judged=kit.conditions)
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
        others = ", ".join(preset.id for preset in now.presets if preset.id not in kits)
        remark = f"; {others} took no part in it, so see --cycle" if others else ""
        return attrs.evolve(plan, announcement=plan.announcement + remark, earlier_head=before)

    def _has_moved_on(self, cycle: Cycle, presets: list[Preset]) -> bool:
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
            # Presets take turns, and the least judged go first, so that stopping early is fair.
            trials=sorted(trials, key=lambda t: (t.judging.round if t.judging else 0, t.number)),
            announcement=f"{self.file.name}: {verb} cycle {cycle.number}, on {', '.join(commits)}",
        )

    def _conditions(
        self, presets: list[Preset], kits: dict[str, tuple[Kit, Kit]]
    ) -> Iterator[tuple[str, Conditions]]:
        sealed = [CASES, RESULTS, *reference_paths(self.project)]

        @cache
        def source(repo: str, ref: str) -> tuple[str, str]:
            return snapshot(self.project.root, repo, ref, sealed, self.results.sources)

        for preset in presets:
            with self.file.node_of(preset).blaming():
                commit, bundle = source(preset.repo, preset.ref)
            run, judged = (kit.conditions for kit in kits[preset.id])
            yield preset.id, Conditions(commit=commit, source=bundle, run=run, judged=judged)

    def _require_agents(self, kits: list[Kit]) -> None:
        for name, profile in (pair for kit in kits if self.here for pair in kit.profiles.items()):
            try:
                profile.preflight(self.project.root)
            except GauntletError as error:
                raise GauntletError(self.project.config.describe_profile(name, error)) from None


def is_due(file: CaseFile, results: Results) -> bool:
    period, last = file.case.period, results.last_start
    if period is None or last is None:
        return period is not None
    latest = results.latest_with(preset.id for preset in file.case.presets)
    if latest and _pending(latest, file.case.presets):
        period = min(period, _PAUSE_BEFORE_RESUMING)
    return datetime.now(UTC) - last >= period


def _chosen(presets: list[Preset], wanted: Sequence[str]) -> list[Preset]:
    known = [preset.id for preset in presets]
    for name in (name for name in wanted if name not in known):
        raise GauntletError(f"there is no preset {name!r}; {suggest(name, known)}")
    return [preset for preset in presets if preset.id in wanted or not wanted]


def _pending(cycle: Cycle, presets: list[Preset]) -> list[Trial]:
    return [trial for each in presets for trial in cycle.trials_of(each.id) if trial.is_pending]


def _can_go_on(head: CycleHead, presets: list[Preset], kits: dict[str, tuple[Kit, Kit]]) -> bool:
    """A branch may have moved on since; the cycle keeps the commit that it began with."""
    runs = {preset.id: preset.runs for preset in head.presets}
    return all(
        runs.get(preset.id) == preset.runs
        and [kit.conditions for kit in kits[preset.id]]
        == [head.conditions[preset.id].run, head.conditions[preset.id].judged]
        for preset in presets
    )


def _as_stored(case: Case) -> Case:
    """A login or a server's variables may be secret."""
    presets = [attrs.evolve(p, repo=without_login(p.repo), mcp_servers={}) for p in case.presets]
    return attrs.evolve(case, presets=presets)
