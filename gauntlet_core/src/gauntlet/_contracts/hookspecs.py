"""Every hook that a plugin can implement.

In a mapping that a hook returns, any object may be given as a `"module:attribute"` string. That is
imported on first use, which keeps a plugin's entry module quick to load.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from contextlib import AbstractContextManager
    from pathlib import Path

    import click

    from gauntlet import (
        Adapter,
        AgentCall,
        Check,
        Config,
        Drive,
        Executor,
        Judge,
        Landing,
        Pipeline,
        Precondition,
        Project,
        Run,
        Rung,
        Sandbox,
        Step,
        StepContext,
        TreeHelper,
        UserMessage,
        Variable,
    )
    from gauntlet.events import Event

    Post = Callable[[str, Mapping[str, Any]], None]
    Notifier = Callable[[Mapping[str, Any], Config, Post], bool]

hookspec = pluggy.HookspecMarker("gauntlet")
hookimpl = pluggy.HookimplMarker("gauntlet")


@hookspec
def gauntlet_hookspecs() -> object:
    """Return a module or class of further hook specs, for other plugins to implement."""


@hookspec
def gauntlet_commands() -> Mapping[str, click.Command | str | tuple[str, str]]:
    """Return subcommands of `gauntlet`, by name.

    One given as `("module:attribute", "A short summary.")` is not even imported for `--help`.
    """
    raise NotImplementedError


@hookspec
def gauntlet_settings() -> type:
    """Return an attrs class whose fields are top-level keys of the config."""
    raise NotImplementedError


@hookspec
def gauntlet_assets() -> Path:
    """Return a folder of built-in assets, such as `prompts/NAME.md` and `pipelines/NAME.yaml`."""
    raise NotImplementedError


@hookspec
def gauntlet_step_types() -> Mapping[str, type[Step] | str]:
    """Return step types, by the name that a pipeline gives as `type`."""
    raise NotImplementedError


@hookspec(firstresult=True)
def gauntlet_stage_before(stage: Mapping[str, Any], config: Config) -> Mapping[str, Any] | None:
    """Return a stage to put before a pipeline's `stage`, or None. The first answer wins.

    Both are written as in a pipeline. A run keeps the stages that it was given at its start.
    """


@hookspec
def gauntlet_variables() -> Mapping[str, Variable | str]:
    """Return values for `when` and `foreach`, by their dotted name, such as `plan.phases`."""
    raise NotImplementedError


@hookspec
def gauntlet_preflights() -> Mapping[str, Callable[[StepContext], Sequence[Precondition]] | str]:
    """Return functions that list preconditions, by the name that a step gives.

    The functions must change nothing.
    """
    raise NotImplementedError


@hookspec
def gauntlet_guidance(ctx: StepContext) -> str | None:
    """Return a section to add to the prompts of the step `ctx`, or None."""


@hookspec
def gauntlet_adapters() -> Mapping[str, type[Adapter] | str]:
    """Return adapters, by the name that an agent profile gives as `adapter`."""
    raise NotImplementedError


@hookspec
def gauntlet_judge_rungs() -> Mapping[str, type[Rung] | str]:
    """Return rungs of the judge, by name. One that fails to load stops the run."""
    raise NotImplementedError


@hookspec
def gauntlet_notifiers() -> Mapping[str, Notifier | str]:
    """Return notifiers, by name. The `notify` plugin calls them when a run stops or ends.

    Each takes the notification, the config and a function `post(url, json)`, and is called in
    a thread of its own. It returns whether it had anywhere to send it, or raises.
    """
    raise NotImplementedError


@hookspec
def gauntlet_executors() -> Mapping[str, Callable[[Config], Executor] | str]:
    """Return functions that make an `Executor`, by the name that the config's `executor` gives."""
    raise NotImplementedError


@hookspec(firstresult=True)
def gauntlet_sandbox(config: Config, executor: Executor) -> Sandbox | None:
    """Return a `Sandbox` to put before the config's `executor`, or None. The first answer wins."""


@hookspec
def gauntlet_tree_helpers() -> Mapping[str, type[TreeHelper] | str]:
    """Return classes that set up and tidy a run's working trees, by name.

    The one called `set-up` carries out the config's `worktree.setup` and `worktree.copy`.
    """
    raise NotImplementedError


@hookspec
def gauntlet_documents() -> Sequence[str]:
    """Return the names of artifacts that a person may write, and that live on the run's branch."""
    raise NotImplementedError


@hookspec
def gauntlet_supplied_documents(project: Project, slug: str, pipeline: Pipeline) -> Sequence[str]:
    """Return documents that a new run takes from the checkout, although a step would write them."""
    raise NotImplementedError


@hookspec
def gauntlet_private_variables(config: Config) -> Sequence[str]:
    """Return the names of environment variables that hold a plugin's own secrets.

    Agents and sandboxes do not get them, unless the config passes them on, and no log shows them.
    """
    raise NotImplementedError


@hookspec(firstresult=True)
def gauntlet_commit_message(message: str, config: Config) -> str | None:
    """Return another form of a commit's `message`, or None to leave it. The first answer wins."""


@hookspec(firstresult=True)
def gauntlet_land(landing: Landing) -> str | None:
    """Put a done run's work on its base branch, and return the commit that has it.

    `Driver.finish` calls this, and then removes the run's branch. Raise `GauntletError` to refuse.
    The first answer wins.
    """


@hookspec(firstresult=True)
def gauntlet_is_landed(landing: Landing) -> bool | None:
    """Return whether a run's work is on its base already, so that `Driver.clean` loses none."""


@hookspec(firstresult=True)
def gauntlet_serve_judge(judge: Judge) -> AbstractContextManager[object] | None:
    """Return a context manager that serves `judge` and sets its `endpoint`. The first one wins."""


@hookspec
def gauntlet_checks() -> Mapping[str, Callable[[Project], Iterable[Check]] | str]:
    """Return functions for `gauntlet doctor`, by the name that `--skip` takes."""
    raise NotImplementedError


@hookspec
def gauntlet_file_formats() -> Mapping[str, type | str]:
    """Return the attrs classes of files that people write, by a name for `gauntlet schema`."""
    raise NotImplementedError


@hookspec
def gauntlet_drive(drive: Drive) -> AbstractContextManager[object] | None:
    """Return a context manager to keep open while steps run, or None.

    This is called each time a verb drives a run. An exception, on entry or on exit, halts the run.
    """


@hookspec
def gauntlet_before_agent_call(run: Run, call: AgentCall, config: Config) -> str | None:
    """Return a warning for the user, or None, before each turn of `call`. Retries count too.

    Raise `Park` or `Halt` to prevent the turn.
    """


@hookspec
def gauntlet_user_messages(run: Run) -> Sequence[UserMessage]:
    """Return all that people have told the agents of `run`, oldest first.

    This is called before each step and each turn. The run journals the new messages, and sends them
    with every later turn, except those of the judge.
    """
    raise NotImplementedError


@hookspec
def gauntlet_holds() -> Mapping[str, Callable[[Run], str | None] | str]:
    """Return functions, under any name, that say why a run must wait now, or else return None.

    A run that is held parks before its next step or turn, and is not resumed automatically.
    """
    raise NotImplementedError


@hookspec
def gauntlet_event(run: Run, event: Event, config: Config) -> None:
    """Observe an `event` after it has been stored. An exception is logged, and the run goes on."""
