"""The parts that one drive of a run is made of, and how they are put together."""

from functools import partial

import attrs

from gauntlet._agents.environment import AgentEnvironment
from gauntlet._agents.single_turn import create_judge
from gauntlet._contracts.text import link_out_of
from gauntlet._contracts.tool_calls import Scope
from gauntlet._drive.commands import Commands
from gauntlet._drive.documents import DocumentSync
from gauntlet._drive.family import Family
from gauntlet._drive.frozen import frozen_assets, frozen_pipeline
from gauntlet._drive.readiness import needs_judge
from gauntlet._drive.worktree import Worktree
from gauntlet._judge.audit import Audit
from gauntlet._judge.judge import Judge
from gauntlet._judge.scope import scope_of
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._project.pipeline import Pipeline
from gauntlet._record.artifacts import Artifacts
from gauntlet._record.recorder import Recorder
from gauntlet._record.run import Run
from gauntlet._workspace.paths import shared_record_folder


@attrs.frozen(kw_only=True)
class Session:
    """`judge` is None if no agent of the pipeline uses tools, or if the judge is turned off."""

    run: Run
    recorder: Recorder
    config: Config
    assets: Assets
    pipeline: Pipeline
    worktree: Worktree
    documents: DocumentSync
    environment: AgentEnvironment
    needs_judge: bool
    judge: Judge | None
    commands: Commands
    family: Family


def open_session(recorder: Recorder, config: Config, family: Family, *, judged: bool) -> Session:
    """Load the run's frozen pipeline and assets against today's config and plugins."""
    config.sandbox.preflight()
    run, worktree = recorder.run, Worktree(recorder, config)
    assets = frozen_assets(run, config)
    pipeline = frozen_pipeline(run, config, assets)
    documents = DocumentSync(recorder, worktree, config.plugins.documents())
    environment = AgentEnvironment(
        config=config,
        redactor=recorder.redactor,
        checkout=worktree.checkout,
        tree=run.worktree,
        folder=run.folder,
        recorder=recorder,
        tree_variables=worktree.variables,
    )
    is_needed, judge = needs_judge(pipeline, config), None
    if judged and is_needed:
        judge = create_judge(
            environment,
            assets,
            scope=partial(_scope, run, config, documents.artifacts),
            models=config.profiles,
            audit=Audit(run.folder / "judge-audit.jsonl", run.id, recorder.redactor),
            also_required=run.state.start.rungs,
        )
    return Session(
        run=run,
        recorder=recorder,
        config=config,
        assets=assets,
        pipeline=pipeline,
        worktree=worktree,
        documents=documents,
        environment=environment,
        needs_judge=is_needed,
        judge=judge,
        commands=Commands(recorder, environment, worktree, judge),
        family=family,
    )


def _scope(run: Run, config: Config, artifacts: Artifacts) -> Scope:
    """What an agent of the run may touch now. A document is closed once it has been approved."""
    usual, approved = scope_of(run.worktree, config), run.state.approved
    outside = (run.root, shared_record_folder(run.root))
    drafts = (artifacts.path(name) for name in artifacts.documents if name not in approved)
    # The judge follows links, so one that leaves the tree would open what it leads to.
    notes = artifacts.agents_folder
    is_link_out = link_out_of(run.worktree, artifacts.repo_path(notes.name))
    return attrs.evolve(
        usual,
        protected=(*outside, *usual.protected, *map(artifacts.path, approved)),
        writable=(*drafts, *(() if is_link_out else (notes,))),
        readable=(artifacts.folder,),
    )
