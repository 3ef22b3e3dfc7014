"""`gauntlet prove`: the experiments on any branch, as a run of one step that is then removed."""

import shutil
import time
from pathlib import Path

import click

from gauntlet import GauntletError, Git, Project, Run, digest, display_path, events, pass_project
from gauntlet.commands import commit_of_working_tree, echo, fork_point, show_progress, temporary_run
from gauntlet.discussions import FetchedPullRequest
from gauntlet.test_results import with_test_command
from gauntlet_proof import STEP_TYPE
from gauntlet_proof.formats import Output
from gauntlet_proof.posting import post
from gauntlet_proof.proof import Proof
from gauntlet_proof.step import shared_folder

_FORMATS = {
    "text": Output.text,
    "markdown": Output.markdown,
    "json": Output.json,
    "sarif": Output.sarif,
}
_KEPT_FOR_S = 7 * 24 * 3600
_SHOWN_OUTPUT_LINES = 20


@click.command()
@click.argument("branch", required=False)
@click.option("--base", metavar="REF", help="The branch to compare with [default: main].")
@click.option("--pr", metavar="N|URL", help="Check a pull request, as its forge has it.")
@click.option("--post", "posts", is_flag=True, help="Leave the result on the pull request.")
@click.option("--uncommitted", is_flag=True, help="Check your working tree, new files too.")
@click.option(
    "--format", "form", type=click.Choice(list(_FORMATS)), default="text", show_default=True
)
@click.option("--fresh", is_flag=True, help="Use no test results from earlier calls.")
@pass_project
def prove(
    project: Project,
    branch: str | None,
    base: str | None,
    pr: str | None,
    posts: bool,
    uncommitted: bool,
    form: str,
    fresh: bool,
) -> None:
    """Check that the tests of BRANCH, by default the current one, notice its code.

    It needs no model, no login and no `init`. It exits 1 if an old test was weakened, no test
    notices a new function, or the suite newly fails. It exits 2 if the tests could not run.
    """
    git = Git(project.root)
    if sum(map(bool, (branch, pr, uncommitted))) > 1:
        raise click.UsageError("give only one of BRANCH, --pr and --uncommitted")
    if uncommitted and posts:
        raise click.UsageError("give only one of --uncommitted and --post")
    fetched = FetchedPullRequest.named(project, pr) if pr else None
    if fetched:
        name, head = f"pr-{fetched.pull.number}", fetched.pull.head
    elif uncommitted:
        name, head, base = "Uncommitted work", commit_of_working_tree(project), base or "HEAD"
    else:
        name, head = _branch(git, branch)
        fetched = _pull_request_of(project, name, head) if posts else None
    if fetched:
        base = base or fetched.base_ref
        # There is a token at hand, which the change's code must not see.
        project = project.with_defaults({"sandbox": {"mode": "auto"}})
    start = fork_point(project, head, base)
    if not (branch or pr or uncommitted) and git.revision().dirty:
        echo("Your uncommitted changes are left out; --uncommitted checks them.", err=True)
    results = shared_folder(git.common_folder)
    _forget(results, older_than_s=0 if fresh else _KEPT_FOR_S)
    started = time.time()
    proof = _run_experiments(project, name, start, head)
    if proof.could_not_run or proof.failures:
        # The cause may lie in the machine, and be gone next time.
        _forget(results, newer_than=started)
    output = Output(proof=proof, name=name, base=start, head=head)
    echo(_FORMATS[form](output))
    if fetched and posts:
        echo(post(project, fetched, output), err=True)
    if proof.could_not_run or proof.has_alarm:
        raise SystemExit(2 if proof.could_not_run else 1)


def _branch(git: Git, given: str | None) -> tuple[str, str]:
    """Return its name and its last commit."""
    name = given or git.branch() or "HEAD"
    head = git.resolve(name)
    if head is None:
        raise GauntletError(f"there is no branch or commit {name!r}; see `git branch`")
    return name, head


def _pull_request_of(project: Project, branch: str, head: str) -> FetchedPullRequest:
    fetched = FetchedPullRequest.of_branch(project, branch)
    if not fetched.has_files_of(head):
        raise GauntletError(
            f"{branch} differs from {fetched.pull.url}; push or pull it, or check what is there "
            f"with --pr {fetched.pull.number}"
        )
    return fetched


def _run_experiments(project: Project, name: str, base: str, head: str) -> Proof:
    try:
        project = with_test_command(project)
    except GauntletError as error:
        return Proof(could_not_run=str(error))
    step = {"id": STEP_TYPE, "type": STEP_TYPE, "base": base, "shared": True, "timeout_s": 3600}
    slug = f"prove-{digest(name)[-8:]}"
    with show_progress(err=True) as show:

        def listener(run: Run, event: events.Event) -> None:
            if isinstance(event, events.Progressed | events.SetUpStarted | events.Warned):
                show(run, event)

        with temporary_run(project, slug, step, base=(name, head), listener=listener) as run:
            log = _keep_log(run, project.state_folder / "prove-output.txt")
            if stop := run.state.stop:
                # The run is about to be removed, so there is nothing to resume.
                problem = stop.message.removesuffix(" and resume")
                proof = Proof(could_not_run=problem, output=stop.details[-_SHOWN_OUTPUT_LINES:])
            else:
                proof = Proof.load(run.step_folder(STEP_TYPE))
    if log:
        echo(f"All that the tests printed is in {display_path(log)}", err=True)
    return proof


def _keep_log(run: Run, copy: Path) -> Path | None:
    output = run.step_folder(STEP_TYPE) / "output.txt"
    return Path(shutil.copy(output, copy)) if output.exists() else None


def _forget(
    folder: Path, *, older_than_s: float = float("inf"), newer_than: float = float("inf")
) -> None:
    for file in folder.glob("*.json"):
        written = file.stat().st_mtime
        if time.time() - written >= older_than_s or written >= newer_than:
            file.unlink()
