"""Creating a run: everything is checked first, so that a refusal leaves nothing behind."""

import shutil
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import attrs

from gauntlet import events
from gauntlet._contracts import hookspecs
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest, display_path, read_text, write_text
from gauntlet._drive.frozen import ASSETS_FOLDER, PIPELINE_FILE
from gauntlet._drive.project import Project
from gauntlet._project.pipeline import Pipeline, Stage
from gauntlet._record.journal import FORMAT, Journal
from gauntlet._record.run import JOURNAL_FILE, Run
from gauntlet._record.store import check_name
from gauntlet._workspace.git import Git


def plan_run(
    project: Project,
    slug: str,
    pipeline: Pipeline,
    *,
    run_id: str | None,
    base: tuple[str, str] | None,
    rungs: list[str],
) -> events.RunStarted:
    """Return a new run's first event, without asset hashes. Raises if the run cannot start."""
    folder, git = project.slug_folder(slug), Git(project.root)
    branch = project.config.core.branch_prefix + slug
    if git.query("check-ref-format", f"refs/heads/{branch}") is None or branch.startswith("-"):
        raise GauntletError(f"{branch!r} is no name for a git branch; change branch_prefix")
    for parent in PurePosixPath(branch).parents[:-1]:
        if git.resolve(f"refs/heads/{parent}"):
            raise GauntletError(
                f"the branch {parent} leaves no room for {branch}; change branch_prefix"
            )
    if folder.is_relative_to(project.root) and folder.resolve() != folder:
        raise GauntletError(
            f"{display_path(folder)} is behind a symbolic link, which git does not follow; "
            "set run_root to a real folder"
        )
    base_branch, base_commit = base or _base(git, project.config.core.base_branch)
    run_id = _unused_run_id([folder, project.store.records(slug)], run_id)
    needs, hook = pipeline.requirements, hookspecs.gauntlet_supplied_documents
    offered = project.plugins.call(hook, project=project, slug=slug, pipeline=pipeline)
    supplied = [
        name
        for name in needs.documents
        if name in needs.supplied.union(*offered)
        or (name not in needs.provided and (folder / name).is_file())
    ]
    for name in supplied:
        if not (folder / name).is_file():
            raise GauntletError(f"the pipeline reads {display_path(folder / name)}; write it first")
        read_text(folder / name)
    return events.RunStarted(
        format=FORMAT,
        run_id=run_id,
        slug=slug,
        branch=branch,
        base_branch=base_branch,
        base_commit=base_commit,
        worktree=str(project.store.unused_worktree(slug, run_id)),
        folder=PurePosixPath(project.config.core.run_root, slug).as_posix(),
        pipeline=pipeline.name,
        pipeline_version=pipeline.version,
        pipeline_hash=digest(pipeline.text),
        asset_hashes={},
        supplied=supplied,
        approved=pipeline.approved,
        profiles=project.fallback_profiles,
        rungs=rungs,
        steps=[step for stage in pipeline.stages for step in planned_steps(stage)],
        inserted=pipeline.inserted,
    )


def planned_steps(stage: Stage) -> list[events.PlannedStep]:
    return [
        events.PlannedStep(
            id=step.id,
            type=step.type,
            stage=stage.id,
            takes_response=step.takes_response,
            takes_rejection=step.takes_rejection,
            rechecks=list(step.rechecks),
            reviews=list(step.reviews),
        )
        for step in stage.steps
    ]


def create_run(project: Project, pipeline: Pipeline, start: events.RunStarted) -> Run:
    """Create the run's folder atomically, with copies of its pipeline and assets."""
    folder = project.store.records(start.slug)
    draft = folder / ".starting"
    shutil.rmtree(draft, ignore_errors=True)
    write_text(draft / PIPELINE_FILE, pipeline.text)
    hashes = project.assets.freeze(pipeline.requirements.assets, draft / ASSETS_FOLDER)
    Journal(draft / JOURNAL_FILE).append(attrs.evolve(start, asset_hashes=hashes))
    draft.rename(folder / start.run_id)
    project.store.set_active(start.slug, start.run_id)
    return Run(project.root, folder / start.run_id)


def _base(git: Git, configured: str) -> tuple[str, str]:
    name = git.branch() if configured == "current" else configured
    if name is None:
        raise GauntletError("HEAD is detached; switch to the branch that the work should go into")
    commit = git.resolve(f"refs/heads/{name}")
    if commit is None and git.resolve("HEAD") is None:
        raise GauntletError("the repository has no commit to start from; make one first")
    if commit is None:
        raise GauntletError(f"there is no branch {name!r}; correct base_branch in the config")
    return name, commit


def _unused_run_id(folders: list[Path], wanted: str | None) -> str:
    taken = {path.name: path for folder in reversed(folders) for path in folder.glob("*")}
    if wanted is not None:
        if "." in wanted:
            raise GauntletError(f"{wanted!r} cannot be a run id; leave out the dots")
        if check_name(wanted, "run id") in taken:
            raise GauntletError(f"{display_path(taken[wanted])} exists; choose another run id")
        return wanted
    stem = f"run-{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}"
    earlier = sum(name.startswith(stem) for name in taken)
    return f"{stem}-{earlier + 1}" if earlier else stem
