from . import events
from ._agents.adapter import (
    Access,
    Adapter,
    AgentError,
    AgentEvent,
    Effort,
    Fault,
    Message,
    Metered,
    SessionStarted,
    ToolDenied,
    ToolResult,
    ToolUse,
    Turn,
    Usage,
)
from ._agents.cli_adapter import CliAdapter, Rehearsal
from ._agents.clock import parse_reset_time
from ._agents.equipment import Equipment
from ._agents.turn import AgentCall
from ._checks import Check
from ._cli import pass_project
from ._contracts import json_schema, structure, unstructure
from ._drive.changes import Changes, changes_between
from ._drive.context import StepContext
from ._drive.driver import Driver
from ._drive.engine import Drive
from ._drive.step import Done, Evidence, Precondition, Step
from ._errors import Fail, GauntletError, Halt, Park
from ._hookspecs import hookimpl, hookspec
from ._judge.gate import Endpoint, ToolGate
from ._judge.ladder import Judge
from ._judge.rung import Decision, Rung, RungContext, Scope, ToolCall, Verdict
from ._load.assets import Assets
from ._load.check import StepCheck
from ._load.config import Config
from ._load.expressions import Variable
from ._load.pipeline import Pipeline
from ._load.yaml import YamlNode
from ._places import state_folder
from ._plugins import Plugins
from ._project import Project
from ._record.run import Run
from ._record.state import RunState, StepState
from ._text import (
    digest,
    display_path,
    fenced,
    one_line,
    printable,
    read_text,
    suggest,
    write_text,
)
from ._workspace.artifacts import Artifacts
from ._workspace.git import Git, Identity, Revision
from ._workspace.posix import interrupt_on_signals
from ._workspace.process import ProcessResult
from ._workspace.scratch import Copy

__all__ = [
    "Access",
    "Adapter",
    "AgentCall",
    "AgentError",
    "AgentEvent",
    "Artifacts",
    "Assets",
    "Changes",
    "Check",
    "CliAdapter",
    "Config",
    "Copy",
    "Decision",
    "Done",
    "Drive",
    "Driver",
    "Effort",
    "Endpoint",
    "Equipment",
    "Evidence",
    "Fail",
    "Fault",
    "GauntletError",
    "Git",
    "Halt",
    "Identity",
    "Judge",
    "Message",
    "Metered",
    "Park",
    "Pipeline",
    "Plugins",
    "Precondition",
    "ProcessResult",
    "Project",
    "Rehearsal",
    "Revision",
    "Run",
    "RunState",
    "Rung",
    "RungContext",
    "Scope",
    "SessionStarted",
    "Step",
    "StepCheck",
    "StepContext",
    "StepState",
    "ToolCall",
    "ToolDenied",
    "ToolGate",
    "ToolResult",
    "ToolUse",
    "Turn",
    "Usage",
    "Variable",
    "Verdict",
    "YamlNode",
    "changes_between",
    "digest",
    "display_path",
    "events",
    "fenced",
    "hookimpl",
    "hookspec",
    "interrupt_on_signals",
    "json_schema",
    "one_line",
    "parse_reset_time",
    "pass_project",
    "printable",
    "read_text",
    "state_folder",
    "structure",
    "suggest",
    "unstructure",
    "write_text",
]
