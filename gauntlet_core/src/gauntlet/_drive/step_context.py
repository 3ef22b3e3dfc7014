"""What a running step works with. The methods that take a `key` are durable."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar, overload

import attrs

from gauntlet import events
from gauntlet._agents.budget import Budget
from gauntlet._agents.call import AgentCall, parse_reply
from gauntlet._agents.caller import AgentCaller
from gauntlet._contracts import hookspecs
from gauntlet._contracts.data import structure, unstructure
from gauntlet._contracts.errors import Halt, Park, Stop
from gauntlet._contracts.findings import Finding
from gauntlet._contracts.results import ProcessResult, Revision
from gauntlet._contracts.text import fenced, is_inside, one_line, write_text
from gauntlet._contracts.tool_calls import Access, ToolCall, Verdict
from gauntlet._drive.pool import run_all
from gauntlet._drive.session import Session
from gauntlet._project.step_keys import StepKeys
from gauntlet._record.step_state import Feedback, StepState
from gauntlet._workspace.changes import Changes, changes_between
from gauntlet._workspace.executor import Command, Policy
from gauntlet._workspace.git import ENGINE
from gauntlet._workspace.scratch import ScratchTree

T = TypeVar("T")

_FEEDBACK_TITLES = {
    "failure": "The step `{}` failed after the last attempt, with this output",
    "rejection": "{} rejected the work, with these notes",
    "response": "{} restarted this step, with these instructions",
}


class AwaitResponse(Stop):
    status, reason = "parked", "response"

    def __init__(self, key: str, question: str, details: Iterable[str]) -> None:
        super().__init__(question, details=details)
        self.key = key


class AwaitApproval(Stop):
    status, reason = "parked", "gate"

    def __init__(self, message: str, details: Iterable[str], documents: Iterable[str]) -> None:
        super().__init__(message, details=details)
        self.documents = list(documents)


class StepContext:
    """Passed to `Step.execute`.

    A durable call stores its result under `key`, unique within the step. When the step runs again
    after a park, a halt or a crash, it returns that result and does nothing. A `Fail`, a route
    back or a rejection starts the step afresh.
    """

    def __init__(self, session: Session, step: StepKeys, state: StepState, item: Any) -> None:
        self.run = session.run
        self.config = session.config
        self.plugins = session.config.plugins
        self.assets = session.assets
        self.artifacts = session.documents.artifacts
        self.git = session.worktree.git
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
        """Why the step is being done again, if it is."""
        return self.state.feedback

    @property
    def base_commit(self) -> str:
        """The commit at which this pass through the stage began: in a phase, the phase's base."""
        return self.run.state.base_commit(self.state)

    def once(self, key: str, call: Callable[[], T], returns: type[T] | None = None) -> T:
        """Call `call`, durably. Its result comes back as JSON data, or as the class `returns`.

        A crash between the call and its record repeats it, so it should be safe to repeat.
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
    ) -> Any:
        """Ask an agent, durably: for its final message, or an instance of the class `returns`.

        A reply that does not fit `returns`, or for which `validate` raises `ValueError` or
        `GauntletError`, goes back up to `repairs` times. After that, one that does not fit halts
        the step, and any other is returned unvalidated for the step to deal with. The transcript
        goes to the subfolder `log_as`, by default `key`. `inside` a copy, the agent has no secrets
        but its own login.
        """
        if key in self.state.memory.replies:
            return parse_reply(self.state.memory.replies[key], returns)
        folder = key if log_as is None else log_as
        if not is_inside(folder):
            raise ValueError(f"{folder!r} cannot name a folder inside the step's")
        step, adapter = self._step, self.config.profile(profile)
        if adapter.uses_tools and not self._session.needs_judge:
            raise Halt("precondition", f"the step's check() does not declare {profile!r}")
        call = AgentCall(
            step=self.state.key,
            key=key,
            profile=profile,
            adapter=adapter,
            prompt=prompt,
            access=access,
            effort=step.effort or adapter.effort,
            timeout_s=step.timeout_s or adapter.step_timeout_s or adapter.timeout_s,
            silence_s=step.agent_silent_timeout_s or adapter.agent_silent_timeout_s,
            max_turns=step.max_turns or adapter.max_turns,
            inside=inside,
        )
        session = self._session
        reply = AgentCaller(
            call,
            environment=session.environment,
            recorder=session.recorder,
            judge=session.judge,
            settle=session.worktree.settle,
            cancelled=session.commands.cancelled,
            folder=self.folder / folder,
            budget=self._budget,
            returns=returns,
            validate=validate,
            repairs=repairs,
        ).complete(self.git.revision() if access == "write" else None)
        # The reply is safe by now, so an overspend halts without costing it.
        self._budget.remaining_usd(call)
        return parse_reply(reply, returns)

    def concurrently(self, jobs: Sequence[Callable[[], T]], limit: int) -> list[T]:
        """Run up to `limit` jobs at a time. Their results, and the first error, are in order.

        Durable calls are safe to make from them, under keys of their own.
        """
        return run_all(jobs, limit, self._session.commands.cancel)

    def ask(self, key: str, question: str, details: Iterable[str] = ()) -> events.Decided:
        """Park until a person responds, and from then on return their decision."""
        if key in self.state.memory.answers:
            return self.state.memory.answers[key]
        raise AwaitResponse(key, question, details)

    def approval(
        self, message: str, details: Iterable[str] = (), documents: Iterable[str] = ()
    ) -> events.Decided:
        """Park until a person approves the worktree as it is now, and with it the `documents`."""
        approval = self.state.memory.approval
        if approval and approval.revision == self.git.revision():
            return approval
        raise AwaitApproval(message, details, documents)

    def start_merge(self, key: str, base: str) -> list[str]:
        """Merge a commit of the base branch into the clean worktree, durably, but commit nothing.

        Returns the files that have conflicts. To conclude, `commit` with `merged`.
        """
        return self.once(key, lambda: self._session.worktree.merges.start(base))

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
    ) -> str:
        """Commit the worktree as the profile `author`, durably, and record `base..HEAD`.

        With no profile, the commit is Gauntlet's. A clean tree gets one only if `empty` is set.
        `merged` is its second parent, and the run's base from then on. Returns the new HEAD.
        """
        if key in self.state.memory.commits:
            return self.state.memory.commits[key]
        # If HEAD has left this parent, the commit was made just before a crash.
        parent = self.once(f"{key}/parent", self.git.head)
        now = self.git.revision()
        if now.dirty or ((empty or merged) and now.commit == parent):
            worktree, identity = self._session.worktree, author and self.config.identity(author)
            with worktree.merges.concluding(merged if now.commit == parent else None):
                worktree.commit(self._recorder.redactor.text(message), identity or ENGINE)
        sha, subject = self.git("log", "-1", "--no-show-signature", "--format=%H %s").split(" ", 1)
        self._recorder.record(
            events.Committed(
                step=self.state.key,
                key=key,
                phase=phase,
                subject=one_line(self._recorder.redactor.text(subject)),
                sha=sha,
                base=base,
                merged=merged,
            )
        )
        return sha

    def commit_document(self, name: str, text: str, message: str, *, author: str) -> None:
        """Put an artifact on the branch in a commit of its own, which makes it a document."""
        self._session.documents.add(name, text, message, self.config.identity(author))

    def rewind(self, revision: Revision) -> str:
        """Put the worktree back to `revision`; returns the git ref that keeps what was undone."""
        ref = self._session.worktree.snapshot()
        self.git.restore(revision)
        return ref

    def changes(self, base: str, head: str | None = None, *, documents: bool = False) -> Changes:
        """What changed from `base` to `head`, by default to the worktree with its new files.

        What came in between from the base branch is left out.
        """
        if head is None:
            head = self.git.revision().treeish
        agents_notes = self.artifacts.repo_path(self.artifacts.agents_folder.name)
        without = () if documents else (*self.run.document_paths, agents_notes)
        base = self._session.worktree.merges.comparable(base, head)
        return changes_between(self.git, base, head, without=without)

    def copy(self, name: str) -> AbstractContextManager[ScratchTree]:  # noqa: ARG002
        """The scratch tree, reset to what the worktree holds now. `name` says what it is for.

        Raises `Fail` if the work has broken `worktree.setup`.
        """
        return self._session.commands.scratch_tree(self.git.revision())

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
        """Run a command, by default within the step's `timeout_s`, logging to `output.txt`.

        It runs in the worktree, `inside` a copy, or in another working `tree` of the project. A
        string goes through the shell. The command is the pipeline's own and is not judged. In the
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
        """Run a command that the profile `author` wrote, with no secrets, or return its denial."""
        session, judge = self._session, self._session.judge
        if not session.needs_judge:
            raise Halt("precondition", "the step's check() does not declare the judge")
        if judge:
            scope = attrs.evolve(judge.scope(inside), step=self.state.key, profile=author)
            call = ToolCall(tool="Bash", input={"command": command}, cwd=inside.tree, scope=scope)
            decision = judge.decide(call)
            if decision.outage:
                raise Park("provider_unavailable", f"{author} was blocked: {decision.reason}")
            if not decision.allow:
                return decision
        env = inside.isolated(session.environment.variables(self.state.key, inside.tree, None))
        policy = Policy(writable=(inside.tree, inside.home))
        return session.commands.run(
            Command(args=command, cwd=inside.tree, env=env, policy=policy),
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

    def preconditions(self, name: str) -> list[str]:
        """Check a plugin's list of preconditions, keep the checklist, and return the problems."""
        checked = self.plugins.offers(hookspecs.gauntlet_preflights)[name](self)
        lines = [f"- [{' ' if item.problem else 'x'}] {item.description}\n" for item in checked]
        if lines:
            write_text(self.run.folder / "preflight" / f"{self.state.key}.md", "".join(lines))
        return [item.problem for item in checked if item.problem]

    def guidance(self) -> list[str]:
        """Prompt sections from plugins, people's decisions in this run, and the step's feedback."""
        sections = self.plugins.call(hookspecs.gauntlet_guidance, ctx=self)
        sections += [
            fenced(
                f"A binding decision by {decision.user}, on this question: {decision.asked}",
                decision.text,
            )
            for decision in self.run.state.decisions
            if decision.question
        ]
        feedback, own = self.feedback, list[str]()
        while feedback:
            title = _FEEDBACK_TITLES[feedback.kind].format(feedback.source)
            own.insert(0, fenced(title, feedback.text))
            feedback = feedback.earlier
        return sections + own

    def warn(self, message: str) -> None:
        """Tell the person something; it stays in the run's `warnings`."""
        self._recorder.warn(message)
