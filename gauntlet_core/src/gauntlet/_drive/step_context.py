"""What a running step works with."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar, overload

from gauntlet import events
from gauntlet._agents.budget import Budget
from gauntlet._agents.call import AgentCall, parse_reply
from gauntlet._agents.caller import AgentCaller
from gauntlet._contracts import hookspecs
from gauntlet._contracts.data import structure, unstructure
from gauntlet._contracts.errors import Halt
from gauntlet._contracts.findings import Finding
from gauntlet._contracts.identity import ENGINE
from gauntlet._contracts.policy import Policy
from gauntlet._contracts.results import ProcessResult, Revision
from gauntlet._contracts.text import is_inside, one_line, write_text
from gauntlet._contracts.tool_calls import Access, Verdict
from gauntlet._drive.agents_commands import run_if_allowed
from gauntlet._drive.children import ChildRuns
from gauntlet._drive.instructions import instructions, waived_problems
from gauntlet._drive.pool import run_all
from gauntlet._drive.session import Session
from gauntlet._drive.waiting import AwaitApproval, AwaitResponse
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._project.plugins import Plugins
from gauntlet._project.step_keys import StepKeys
from gauntlet._record.artifacts import Artifacts
from gauntlet._record.run import Run
from gauntlet._record.step_state import Feedback, StepState
from gauntlet._workspace.changes import Changes, changes_between
from gauntlet._workspace.executor import Command
from gauntlet._workspace.git import Git
from gauntlet._workspace.scratch import ScratchTree

T = TypeVar("T")


class StepContext:
    """Passed to `Step.execute`. `git` runs in the worktree, and `item` is the loop's, if any.

    The methods that take a `key` are durable: they store their result under that key, which must be
    unique within the step. When the step runs again after a park, a halt or a crash, they return
    that result and do nothing. After a `Fail`, a route back or a rejection, the step starts from
    scratch.
    """

    def __init__(self, session: Session, step: StepKeys, state: StepState, item: Any) -> None:
        self.run: Run = session.run
        self.config: Config = session.config
        self.plugins: Plugins = session.config.plugins
        self.assets: Assets = session.assets
        self.artifacts: Artifacts = session.documents.artifacts
        self.git: Git = session.worktree.git
        self.state = state
        self.item = item
        self._session = session
        self._recorder = session.recorder
        self._step = step
        self._budget = Budget(step.budget_usd)

    @property
    def folder(self) -> Path:
        """The step's own folder for logs, outside the worktree."""
        return self.run.step_folder(self.state.key)

    @property
    def feedback(self) -> Feedback | None:
        """Why the step is being done again, or None."""
        return self.state.feedback

    @property
    def base_commit(self) -> str:
        """The commit at which this stage, or this iteration of it, began."""
        return self.run.state.base_commit(self.state)

    def once(self, key: str, call: Callable[[], T], returns: type[T] | None = None) -> T:
        """Call `call` once, durably, and return its result as JSON data or as the class `returns`.

        A crash just after the call makes it happen again, so it should be safe to repeat.
        """
        if key not in self.state.memory.calls:
            value = json.loads(json.dumps(self._recorder.redactor.data(unstructure(call()))))
            self._recorder.record(events.CallRecorded(step=self.state.key, key=key, value=value))
        stored: T = json.loads(json.dumps(self.state.memory.calls[key]))
        return structure(stored, returns) if returns else stored

    @overload
    def agent(
        self,
        key: str,
        profile: str,
        prompt: str,
        *,
        access: Access,
        validate: Callable[[str], object] | None = None,
        repairs: int = 2,
        log_as: str | None = None,
        inside: ScratchTree | None = None,
        instruction_files: bool = True,
    ) -> str: ...

    @overload
    def agent(
        self,
        key: str,
        profile: str,
        prompt: str,
        *,
        access: Access,
        returns: type[T],
        validate: Callable[[T], object] | None = None,
        repairs: int = 2,
        log_as: str | None = None,
        inside: ScratchTree | None = None,
        instruction_files: bool = True,
    ) -> T: ...

    def agent(
        self,
        key: str,
        profile: str,
        prompt: str,
        *,
        access: Access,
        returns: type | None = None,
        validate: Callable[[Any], object] | None = None,
        repairs: int = 2,
        log_as: str | None = None,
        inside: ScratchTree | None = None,
        instruction_files: bool = True,
    ) -> Any:
        """Send `prompt` to the agent `profile`, durably, and return its reply.

        The reply is text, or an instance of the attrs class `returns`. If it does not match that
        class, or `validate` raises `ValueError` or `GauntletError` for it, the agent is asked
        again, up to `repairs` times. After that, a reply that does not match raises `Halt`, and any
        other is returned without validation. An outage or a usage limit raises `Park`, unless
        the profile's fallback can answer.

        `access` is what the agent may do to files. The transcript goes to the subfolder `log_as`,
        by default `key`. `inside` a scratch tree, the agent has no secrets but its own login.
        Without `instruction_files`, its CLI loads no file such as AGENTS.md.
        """
        session, edits = self._session, access == "write" and inside is None
        if key in self.state.memory.replies:
            if edits:
                self.once(f"{key}/committable", session.worktree.check_commit)
            return parse_reply(self.state.memory.replies[key], returns)
        folder = key if log_as is None else log_as
        if not is_inside(folder):
            raise ValueError(f"{folder!r} cannot name a folder inside the step's")
        step, profiles = self._step, self.config.with_fallbacks(profile)
        if any(each.uses_tools for each in profiles.values()) and not session.needs_judge:
            raise Halt("precondition", f"the step's check() does not declare {profile!r}")
        calls = [
            AgentCall(
                step=self.state.key,
                key=key,
                profile=profile,
                fallback=None if name == profile else name,
                adapter=adapter,
                prompt=prompt,
                access=access,
                effort=step.effort or adapter.effort,
                timeout_s=step.timeout_s or adapter.step_timeout_s or adapter.timeout_s,
                silence_s=step.agent_silent_timeout_s or adapter.agent_silent_timeout_s,
                max_turns=step.max_turns or adapter.max_turns,
                inside=inside,
                instruction_files=instruction_files,
            )
            for name, adapter in profiles.items()
        ]
        reply = AgentCaller(
            calls,
            environment=session.environment,
            recorder=session.recorder,
            judge=session.judge,
            tidy=session.worktree.tidy,
            objections=session.worktree.objections if edits else None,
            cancelled=session.commands.cancelled,
            folder=self.folder / folder,
            budget=self._budget,
            returns=returns,
            validate=validate,
            repairs=repairs,
        ).complete(self.git.revision() if access == "write" else None)
        if edits:
            self.once(f"{key}/committable", session.worktree.check_commit)
        return parse_reply(reply, returns)

    def concurrently(self, jobs: Sequence[Callable[[], T]], limit: int) -> list[T]:
        """Run `jobs`, up to `limit` at a time, and return their results in order.

        If any raise, the first one's error is raised. Jobs may make durable calls, with keys of
        their own.
        """
        return run_all(jobs, limit, self._session.commands.cancel)

    def ask(self, key: str, question: str, details: Iterable[str] = ()) -> events.Decided:
        """Park the run with a `question` until the user responds, and return their decision."""
        if key in self.state.memory.answers:
            return self.state.memory.answers[key]
        raise AwaitResponse(key, question, details)

    def approval(
        self, message: str, details: Iterable[str] = (), documents: Iterable[str] = ()
    ) -> events.Decided:
        """Park the run until the user approves, and then return their decision.

        The approval covers the worktree as it is now, and the `documents`, which agents can then no
        longer edit.
        """
        approval = self.state.memory.approval
        if approval and approval.revision == self.git.revision():
            return approval
        raise AwaitApproval(message, details, documents)

    def start_merge(self, key: str, base: str, *, since: str | None = None) -> list[str]:
        """Merge a commit of the base branch into the clean worktree, durably, but commit nothing.

        With `since`, `base` is instead other work, which began at that commit of the run. Returns
        the files that have conflicts. To conclude, `commit` with `merged`.
        """
        return self.once(key, lambda: self._session.worktree.merges.start(base, since))

    def commit(
        self,
        key: str,
        message: str,
        *,
        author: str | None,
        phase: str,
        base: str,
        empty: bool = False,
        merged: str | None = None,
        is_base: bool = True,
    ) -> str:
        """Commit all changes, durably, and return the new HEAD.

        `author` is a profile, or None for Gauntlet itself. The run records the range `base..HEAD`
        as work of `phase`. With no changes, a commit is made only if `empty` is set. `merged`
        becomes the second parent and, if it `is_base`, the run's new base. Raises `Halt` if git
        refuses.
        """
        if key in self.state.memory.commits:
            return self.state.memory.commits[key]
        if author:
            self._session.commands.prepare_worktree()  # A lock file belongs with its manifest.
        # If HEAD has left this parent, the commit was made just before a crash.
        parent = self.once(f"{key}/parent", self.git.head)
        now = self.git.revision()
        if now.dirty or ((empty or merged) and now.commit == parent):
            worktree, identity = self._session.worktree, author and self.config.identity(author)
            with worktree.merges.concluding(merged if now.commit == parent else None):
                worktree.commit(self._recorder.redactor.text(message), identity or ENGINE)
        else:
            self._session.worktree.check_commit()
        sha, subject = self.git("log", "-1", "--no-show-signature", "--format=%H %s").split(" ", 1)
        self._recorder.record(
            events.Committed(
                step=self.state.key,
                key=key,
                phase=phase,
                subject=one_line(self._recorder.redactor.text(subject)),
                sha=sha,
                base=base,
                merged=merged if is_base else None,
            )
        )
        return sha

    def commit_document(self, name: str, text: str, message: str, *, author: str) -> None:
        """Commit `text` as the artifact `name`, by the profile `author`. It is then a document."""
        self._session.documents.add(name, text, message, self.config.identity(author))

    def rewind(self, revision: Revision) -> str:
        """Put the worktree back to `revision`, and return the git ref that keeps the rest."""
        ref = self._session.worktree.snapshot()
        self.git.restore(revision)
        return ref

    def changes(self, base: str, head: str | None = None, *, documents: bool = False) -> Changes:
        """Return the changes from `base` to `head`, by default to the worktree as it is now.

        What was merged in from the base branch is left out. So are the run's documents, unless
        `documents` is set.
        """
        if head is None:
            head = self.git.revision().treeish
        agents_notes = self.artifacts.repo_path(self.artifacts.agents_folder.name)
        without = () if documents else (*self.run.document_paths, agents_notes)
        base = self._session.worktree.merges.comparable(base, head)
        return changes_between(self.git, base, head, without=without)

    def copy(
        self,
        name: str,  # noqa: ARG002
        revision: Revision | None = None,
    ) -> AbstractContextManager[ScratchTree]:
        """Return a context manager that gives the scratch tree, with `revision` in it.

        That is by default the worktree's. `name` only tells a reader what it is for. Raises `Fail`
        if the work has broken `worktree.setup`.
        """
        return self._session.commands.scratch_tree(revision or self.git.revision())

    def spawn(
        self,
        command: str | Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        inside: ScratchTree | None = None,
        tree: Path | None = None,
        timeout_s: float | None = None,
        policy: Policy | None = None,
    ) -> ProcessResult:
        """Run one of the pipeline's own commands, which is not judged, and return how it ended.

        A string goes through the shell. The command runs in the worktree, `inside` a scratch tree,
        or in another working `tree` of the project. `env` adds variables, and `policy` is for the
        executor. `timeout_s` is by default the step's. The output is logged to `output.txt`. In the
        worktree, `worktree.setup` runs first if it is due, and may raise `Fail`.
        """
        tree = inside.tree if inside else tree or self.git.path
        commands = self._session.commands
        if tree == self.git.path:
            commands.prepare(self._session.worktree.tree)
        variables = {**commands.variables(self.state.key, tree), **(env or {})}
        return commands.run(
            Command(args=command, cwd=tree, env=variables, policy=policy),
            timeout_s=timeout_s or self._step.timeout_s,
            output=self.folder / "output.txt",
        )

    def try_command(
        self, command: str, *, author: str, inside: ScratchTree, timeout_s: float, log_as: str
    ) -> ProcessResult | Verdict:
        """Run a shell command that the profile `author` wrote, if the judge allows it.

        Returns how it ended, or else the judge's denial. It runs `inside` a scratch tree, with no
        secrets, and logs to the subfolder `log_as`. Raises `Park` if the judge is not working.
        """
        return run_if_allowed(
            self._session,
            self.state.key,
            command,
            author=author,
            inside=inside,
            timeout_s=timeout_s,
            output=self.folder / log_as / "output.txt",
        )

    def take_findings(self, key: str) -> dict[str, list[Finding]]:
        """Take up, durably, the findings with which steps have failed, by each step's key.

        No later step gets them, so only a step that sees each one through should call this.
        """
        state = self.run.state
        if not state.findings and key not in self.state.memory.calls:
            return {}
        taken = self.once(key, lambda: state.findings, dict[str, list[Finding]])
        if state.findings:
            self._recorder.record(events.FindingsTaken(step=self.state.key))
        return taken

    def children(self, stage: str, labels: Sequence[str]) -> ChildRuns:
        """Return a context manager for child runs, which do the iterations of a later `stage`.

        `labels` names all of its iterations, in order.
        """
        return ChildRuns(self._session, self.state.key, stage, labels)

    def preconditions(self, name: str) -> list[str]:
        """Check the preconditions that a plugin offers as `name`. Return the unwaived problems."""
        checked = self.plugins.offers(hookspecs.gauntlet_preflights)[name](self)
        lines = [f"- [{' ' if item.problem else 'x'}] {item.description}\n" for item in checked]
        if lines:
            write_text(self.run.folder / "preflight" / f"{self.state.key}.md", "".join(lines))
        waived = waived_problems(self.run)
        return [item.problem for item in checked if item.problem and item.problem not in waived]

    def guidance(self) -> list[str]:
        """Return sections for a prompt: from plugins, the user's decisions, and `feedback`."""
        sections = self.plugins.call(hookspecs.gauntlet_guidance, ctx=self)
        return [*sections, *instructions(self.run, self.feedback)]

    def progress(self, message: str) -> None:
        """Say what a long step is doing now. `status` shows it until the next message."""
        message = one_line(self._recorder.redactor.text(message))
        self._recorder.record(events.Progressed(step=self.state.key, message=message))

    def warn(self, message: str) -> None:
        """Tell the user something. It stays in the run's `warnings`."""
        self._recorder.warn(message)
