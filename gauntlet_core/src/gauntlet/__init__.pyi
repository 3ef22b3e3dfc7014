from . import events as events
from ._agents.call import AgentCall as AgentCall
from ._cli import pass_project as pass_project, root_command as root_command
from ._contracts.adapter import (
    Adapter as Adapter,
    AgentError as AgentError,
    Effort as Effort,
    Fault as Fault,
    Turn as Turn,
)
from ._contracts.agent_events import (
    TRANSCRIPT_FILE as TRANSCRIPT_FILE,
    AgentEvent as AgentEvent,
    Message as Message,
    Metered as Metered,
    SessionStarted as SessionStarted,
    ToolDenied as ToolDenied,
    ToolResult as ToolResult,
    ToolUse as ToolUse,
    TranscriptEntry as TranscriptEntry,
    read_transcript as read_transcript,
)
from ._contracts.data import (
    DataError as DataError,
    structure as structure,
    unstructure as unstructure,
)
from ._contracts.errors import (
    Fail as Fail,
    GauntletError as GauntletError,
    Halt as Halt,
    Park as Park,
)
from ._contracts.findings import Category as Category, Finding as Finding, Severity as Severity
from ._contracts.gate import Endpoint as Endpoint, ToolGate as ToolGate
from ._contracts.hookspecs import hookimpl as hookimpl, hookspec as hookspec
from ._contracts.identity import ENGINE as ENGINE, Identity as Identity
from ._contracts.live_input import LiveInput as LiveInput
from ._contracts.policy import Policy as Policy
from ._contracts.results import (
    Check as Check,
    Done as Done,
    Evidence as Evidence,
    Precondition as Precondition,
    ProcessResult as ProcessResult,
    Revision as Revision,
)
from ._contracts.schema import json_schema as json_schema
from ._contracts.text import (
    digest as digest,
    display_path as display_path,
    fenced as fenced,
    is_inside as is_inside,
    one_line as one_line,
    printable as printable,
    read_text as read_text,
    stays_inside as stays_inside,
    suggest as suggest,
    write_text as write_text,
)
from ._contracts.tool_calls import (
    Access as Access,
    Decision as Decision,
    Scope as Scope,
    ToolCall as ToolCall,
    Verdict as Verdict,
)
from ._contracts.usage import Usage as Usage
from ._contracts.user_message import UserMessage as UserMessage
from ._drive.children import ChildRuns as ChildRuns
from ._drive.driver import Driver as Driver
from ._drive.engine import Drive as Drive
from ._drive.landing import Landing as Landing
from ._drive.project import Project as Project
from ._drive.step import Step as Step
from ._drive.step_context import StepContext as StepContext
from ._drive.tree_helper import RunCommand as RunCommand, TreeHelper as TreeHelper
from ._judge.judge import Judge as Judge
from ._judge.rung import Rung as Rung, RungContext as RungContext
from ._project.assets import Assets as Assets
from ._project.config import Config as Config, CoreSettings as CoreSettings
from ._project.expressions import Variable as Variable
from ._project.pipeline import Pipeline as Pipeline, PipelineFile as PipelineFile
from ._project.plugins import Plugins as Plugins
from ._project.step_check import Requirements as Requirements, StepCheck as StepCheck
from ._project.yaml import YamlNode as YamlNode
from ._record.artifacts import Artifacts as Artifacts
from ._record.run import Run as Run
from ._record.state import RunState as RunState
from ._record.step_state import StepMemory as StepMemory, StepState as StepState
from ._released import (
    CliAdapter as CliAdapter,
    Copy as Copy,
    Equipment as Equipment,
    Rehearsal as Rehearsal,
    parse_reset_time as parse_reset_time,
)
from ._workspace.changes import Changes as Changes, changes_between as changes_between
from ._workspace.executor import (
    Command as Command,
    Executor as Executor,
    HostExecutor as HostExecutor,
)
from ._workspace.git import Git as Git, GitError as GitError
from ._workspace.merging import TrialMerge as TrialMerge
from ._workspace.paths import state_folder as state_folder
from ._workspace.posix import interrupt_on_signals as interrupt_on_signals
from ._workspace.process import run_command as run_command
from ._workspace.sandbox import Sandbox as Sandbox
from ._workspace.scratch import KeptPaths as KeptPaths, ScratchTree as ScratchTree
from ._workspace.tree import Tree as Tree
