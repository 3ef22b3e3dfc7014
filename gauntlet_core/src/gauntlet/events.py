"""The events of a run. Its journal is a list of them, and its state is built from them.

`step` is always a step's key: its id, followed by `.N` in iteration N of a loop.
"""

from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import attrs

from gauntlet._contracts.agent_events import AgentEvent
from gauntlet._contracts.errors import StopStatus
from gauntlet._contracts.findings import Finding
from gauntlet._contracts.results import Evidence, Revision
from gauntlet._contracts.usage import Usage

if TYPE_CHECKING:
    from attrs import frozen as _event
else:
    # Every command defines all of these classes. Shared methods and no slots make that quicker.
    _event = partial(attrs.frozen, eq=False, repr=False, slots=False)


@_event(kw_only=True)
class Event:
    """Base of all events. Later releases add kinds and fields, so ignore what you do not know."""

    at: datetime = attrs.Factory(lambda: datetime.now(UTC))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _fields(self) == _fields(other)

    def __hash__(self) -> int:
        return hash((type(self), self.at))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in _fields(self).items())
        return f"{type(self).__name__}({fields})"


def _fields(event: Any) -> dict[str, Any]:
    return attrs.asdict(event, recurse=False)


@attrs.frozen(kw_only=True)
class PlannedStep:
    """A step as the pipeline had it when the run started."""

    id: str
    type: str
    stage: str
    takes_response: bool = False
    takes_rejection: bool = False
    rechecks: list[str] = attrs.Factory(list)
    reviews: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class Parent:
    """The run for which a child run does one `iteration` of a loop, which has this `label`.

    `successors` are the labels of the iterations that will start only after this one.
    """

    slug: str
    iteration: int
    label: str
    successors: list[str]


@_event(kw_only=True)
class RunStarted(Event):
    """The first event of a run.

    `folder` holds the documents, and is a path from the checkout. `worktree` is the worktree's
    first path; `Run.worktree` is its current one. `approved` are the supplied documents that need
    no gate. `profiles` are used where the config has no profile of that name. `inserted` has the
    YAML of the stages that plugins have put in, by the id of the stage that follows each.
    """

    format: int
    run_id: str
    slug: str
    branch: str
    base_branch: str
    base_commit: str
    worktree: str
    folder: str
    pipeline: str
    pipeline_version: int
    pipeline_hash: str
    asset_hashes: dict[str, str]
    supplied: list[str]
    approved: list[str]
    profiles: dict[str, Any]
    rungs: list[str]
    steps: list[PlannedStep]
    inserted: dict[str, str] = attrs.Factory(dict)
    parent: Parent | None = None


@_event(kw_only=True)
class DriveStarted(Event):
    """A process began to drive the run. `process_started` tells it from others with its pid.

    `confined` says whether the agents' code runs in a sandbox, and `sandbox` how, or why not.
    """

    pid: int
    process_started: float
    host: str
    machine: str | None = None
    unattended: bool = False
    confined: bool = False
    sandbox: str = "the version that ran it had no sandbox"


@_event(kw_only=True)
class DriveEnded(Event):
    """The driver stopped, after it had copied the run's documents to the checkout."""


@_event(kw_only=True)
class WorktreeMoved(Event):
    """The worktree is gone, or is another repository's, and will be made again at `path`."""

    path: str


@_event(kw_only=True)
class StageAdded(Event):
    """The run got a further stage, whose YAML is `text`, and is no longer stopped or done.

    It runs `before` the step at which the run had stopped, which restarts, or else last.
    """

    text: str
    steps: list[PlannedStep]
    before: str | None


@_event(kw_only=True)
class LoopEntered(Event):
    """The steps with these ids run once for each label."""

    ids: list[str]
    labels: list[str]


@_event(kw_only=True)
class StepStarted(Event):
    """An attempt began, with the worktree at `revision`."""

    step: str
    revision: Revision


@_event(kw_only=True)
class Progressed(Event):
    """A running step said what it is doing."""

    step: str
    message: str


@_event(kw_only=True)
class SetUpStarted(Event):
    """A `command` that makes a `tree` ready began, such as `worktree.setup`."""

    tree: str
    command: str


@_event(kw_only=True)
class SetUpEnded(Event):
    """The command of a `SetUpStarted` has ended, whether it worked or not."""

    tree: str
    duration_s: float


@_event(kw_only=True)
class StepFinished(Event):
    """A step is done, or was skipped."""

    step: str
    status: Literal["done", "skipped"]
    note: str
    details: list[str] = attrs.Factory(list)
    evidence: Evidence | None = None
    revision: Revision | None = None


@_event(kw_only=True)
class Stopped(Event):
    """The drive stopped short of the end; `step` is None when no step was at fault.

    `question` is the key that awaits a response; `documents` are those that await approval.
    With the label of a `child`, the run has stopped because that child has, for the same reason.
    """

    step: str | None
    status: StopStatus
    reason: str | None
    message: str
    details: list[str] = attrs.Factory(list)
    evidence: str | None = None
    until: datetime | None = None
    question: str | None = None
    documents: list[str] = attrs.Factory(list)
    revision: Revision | None = None
    findings: list[Finding] = attrs.Factory(list)
    child: str | None = None


@_event(kw_only=True)
class Routed(Event):
    """A step failed, and `on_fail` sent the run back to the first step in `redo`."""

    step: str
    redo: list[str]
    message: str
    details: list[str]
    revision: Revision
    findings: list[Finding] = attrs.Factory(list)


@_event(kw_only=True)
class FindingsTaken(Event):
    """A step took up the findings with which earlier steps had failed."""

    step: str


@_event(kw_only=True)
class Rewound(Event):
    """A step starts from scratch. Its uncommitted work was saved to the git ref `snapshot`."""

    step: str
    snapshot: str


@_event(kw_only=True)
class RolledBack(Event):
    """The run parks at `commit`, the end of `phase`.

    The steps in `redo` are as if they had never run. Their work is in the git ref `snapshot`.
    """

    phase: str
    commit: str
    redo: list[str]
    snapshot: str


@_event(kw_only=True)
class Decided(Event):
    """A person answered the stop whose message was `asked`.

    `revision` and `documents` (hashes by name) are what they decided on. The steps in `redo`
    restart, the first of them with `text` as its feedback. `waived` has the unmet preconditions
    despite which they approved.
    """

    id: str
    step: str
    kind: Literal["approve", "reject", "respond", "accept_artifacts"]
    user: str
    text: str
    asked: str
    revision: Revision
    documents: dict[str, str] = attrs.Factory(dict)
    question: str | None = None
    redo: list[str] = attrs.Factory(list)
    waived: list[str] = attrs.Factory(list)


@_event(kw_only=True)
class CallRecorded(Event):
    """The result of a durable call."""

    step: str
    key: str
    value: Any


@_event(kw_only=True)
class TurnEvent(Event):
    """Base of the events of an agent's turn. `key` is that of its call.

    `fallback` is the profile that took the turn for `profile`, if one did.
    """

    step: str
    key: str
    profile: str
    fallback: str | None = None

    @property
    def by_judge(self) -> bool:
        """Whether the judge made the call, and not the step."""
        return self.key.startswith("judge/")


@_event(kw_only=True)
class TurnStarted(TurnEvent):
    """A prompt is about to go to an agent. If `unconfined`, no policy holds its commands.

    If `online`, they are confined but have the network. If `partly_judged`, it may not ask first.
    """

    adapter: str
    model: str | None
    scripted: bool
    unconfined: bool = False
    online: bool = False
    partly_judged: bool = False

    @property
    def agent(self) -> str:
        """The agent as people see it, such as `builder (claude-code, opus)`."""
        traits = [self.adapter, self.model, "scripted" if self.scripted else None]
        traits.append("partly judged" if self.partly_judged else None)
        name = f"{self.fallback} for {self.profile}" if self.fallback else self.profile
        return f"{name} ({', '.join(dict.fromkeys(filter(None, traits)))})"


@_event(kw_only=True)
class SessionOpened(Event):
    """The agent has begun to work in a conversation that can be continued."""

    step: str
    key: str
    session: str
    prompt_hash: str
    fallback: str | None = None


@_event(kw_only=True)
class TurnEnded(TurnEvent):
    """One turn's cost and, where it completes its call, the `reply`.

    `session_usage` is the conversation's running total, from CLIs that report one. `edits` is
    whether the turn could change the run's worktree.
    """

    adapter: str | None = None
    model: str | None = None
    usage: Usage
    allowed: int = 0
    denied: int = 0
    session: str | None = None
    session_usage: Usage | None = None
    edits: bool = False
    reply: str | None = None
    continuable: bool = False


@_event(kw_only=True)
class Told(Event):
    """The run took a person's message, which goes with every later turn of its agents."""

    step: str
    id: str
    user: str
    text: str


@_event(kw_only=True)
class Delivered(TurnEvent):
    """An agent has begun to answer a prompt that held the messages with these `ids`."""

    ids: list[str]


@_event(kw_only=True)
class Committed(Event):
    """A step committed its work, which is the range `base..sha` of the run's branch.

    `merged` is the commit of the base branch that was merged in, if any.
    """

    step: str
    key: str
    phase: str
    subject: str
    sha: str
    base: str
    merged: str | None = None


@_event(kw_only=True)
class DocumentAdded(Event):
    """From now on, the artifact `name` lives on the run's branch."""

    name: str


@_event(kw_only=True)
class DocumentSynced(Event):
    """The branch and the user's checkout hold the same text of a document.

    `source` says whose text it is: the user's at the start, the run's, or a hand edit.
    """

    name: str
    hash: str
    source: Literal["supplied", "run", "hand_edit"]


@_event(kw_only=True)
class Amended(Event):
    """A person changed an approved document. The steps in `redo` review and approve it again."""

    name: str
    redo: list[str]


@_event(kw_only=True)
class Warned(Event):
    """Something that the user should know, and that stops nothing.

    With a `step`, it is about that step's work, and the next gate shows it.
    """

    message: str
    step: str | None = None


@_event(kw_only=True)
class FellBack(Warned):
    """The profile `to` took over a call to `profile`, as `unavailable` is out until `until`."""

    profile: str
    unavailable: str
    to: str
    until: datetime


@_event(kw_only=True)
class ChildStarted(Event):
    """A step gave the iteration with this `label` to the child run `slug`."""

    step: str
    label: str
    slug: str


@_event(kw_only=True)
class ChildEnded(Event):
    """A child run is over, and its `events`, as a journal stores them, are now this run's.

    `commit` has its work on this run's branch. If it is None, the child was given up, and the
    events are only those of its spending.
    """

    step: str
    label: str
    commit: str | None
    events: list[dict[str, Any]]


@_event(kw_only=True)
class Inherited(Event):
    """What a child run knows from its parent: the documents, their approvals, and decisions."""

    documents: list[str]
    approved: dict[str, str]
    decisions: list[Decided]


@_event(kw_only=True)
class RunEnded(Event):
    """The run has ended."""

    outcome: Literal["done", "aborted", "rejected"]


@_event(kw_only=True)
class RunClosed(Event):
    """The worktree and branch are gone: merged as `merge`, or kept under the git ref `backup`."""

    merge: str | None = None
    backup: str | None = None


@_event(kw_only=True)
class AgentActed(Event):
    """Something that an agent said or did. It is in the transcript, not in the journal."""

    step: str
    profile: str
    activity: AgentEvent
