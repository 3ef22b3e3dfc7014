"""Gauntlet's public API. With `events`, `scripted_model` and `testing`, it is all there is."""

from gauntlet import events
from gauntlet._agents.adapter import (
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
from gauntlet._agents.cli_adapter import CliAdapter, Rehearsal
from gauntlet._agents.clock import next_occurrence
from gauntlet._agents.equipment import Equipment
from gauntlet._agents.turn import AgentCall
from gauntlet._checks import Check
from gauntlet._cli import pass_project
from gauntlet._contracts import json_schema, structure, unstructure
from gauntlet._drive.changes import Changes, changes_between
from gauntlet._drive.context import StepContext
from gauntlet._drive.driver import Driver
from gauntlet._drive.engine import Drive
from gauntlet._drive.step import Done, Evidence, Precondition, Step
from gauntlet._errors import Fail, GauntletError, Halt, Park
from gauntlet._hookspecs import hookimpl, hookspec
from gauntlet._judge.gate import Endpoint, Gate
from gauntlet._judge.ladder import Judge
from gauntlet._judge.rung import Decision, Rung, RungContext, Scope, ToolCall, Verdict
from gauntlet._load.check import StepCheck
from gauntlet._load.config import Config
from gauntlet._load.expressions import Variable
from gauntlet._load.yaml import YamlNode
from gauntlet._plugins import Plugins
from gauntlet._project import Project, state_folder
from gauntlet._record.run import Run
from gauntlet._record.state import RunState, StepState
from gauntlet._text import (
    digest,
    display_path,
    fenced,
    one_line,
    printable,
    read_text,
    suggest,
    write_text,
)
from gauntlet._workspace.artifacts import Artifacts
from gauntlet._workspace.copy import Copy
from gauntlet._workspace.git import Git, Revision
from gauntlet._workspace.posix import interrupt_on_signals
from gauntlet._workspace.process import ProcessResult

__all__ = [
    "Access",
    "Adapter",
    "AgentCall",
    "AgentError",
    "AgentEvent",
    "Artifacts",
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
    "Gate",
    "GauntletError",
    "Git",
    "Halt",
    "Judge",
    "Message",
    "Metered",
    "Park",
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
    "next_occurrence",
    "one_line",
    "pass_project",
    "printable",
    "read_text",
    "state_folder",
    "structure",
    "suggest",
    "unstructure",
    "write_text",
]
