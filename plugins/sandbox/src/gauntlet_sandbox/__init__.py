"""The sandbox: what the commands that run an agent's code may write, read and reach."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs.validators import deep_iterable

import gauntlet


def _validate_path(_: object, field: attrs.Attribute[Any], path: str) -> None:
    if not path.strip() or "\0" in path or (path.startswith("~") and Path(path).parts[0] != "~"):
        problem = f"{path!r} is no path; begin with / or ~/, or give one from the checkout"
        raise gauntlet.DataError(problem, (field.name,))


def _validate_name(_: object, field: attrs.Attribute[Any], name: str | None) -> None:
    if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
        problem = f"{name!r} is no name; use letters, digits, dots and hyphens"
        raise gauntlet.DataError(problem, (field.name,))


@attrs.frozen(kw_only=True)
class Section:
    mode: Literal["auto", "required", "off"] = "auto"
    network: bool = False
    writable: list[str] = attrs.field(factory=list, validator=deep_iterable(_validate_path))
    readable: list[str] = attrs.field(factory=list, validator=deep_iterable(_validate_path))
    hidden: list[str] = attrs.field(factory=list, validator=deep_iterable(_validate_path))
    pass_env: list[str] = attrs.Factory(list)
    cache_name: str | None = attrs.field(default=None, validator=_validate_name)


@attrs.frozen(kw_only=True)
class SandboxSettings:
    sandbox: Section | None = None


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return SandboxSettings


@gauntlet.hookimpl
def gauntlet_sandbox(config: gauntlet.Config, executor: gauntlet.Executor) -> gauntlet.Sandbox:
    section = config.get(SandboxSettings).sandbox
    if section is None and (executor.confines or not config.path.exists()):
        section = Section()
    if section is not None and section.mode != "off":
        from gauntlet_sandbox.sandbox import ConfiguredSandbox

        return ConfiguredSandbox(config, section, executor)
    unchanged = gauntlet.Sandbox(executor, config.core.executor)
    if section is None:
        unchanged.summary = "the config has no `sandbox` section; add `sandbox: {mode: auto}`"
    elif not executor.confines:
        unchanged.summary = "`sandbox.mode` is off"
    return unchanged


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"sandbox": ("gauntlet_sandbox.command:sandbox", "Try a command in a run's sandbox.")}


@gauntlet.hookimpl
def gauntlet_checks() -> dict[str, str]:
    return {"sandbox": "gauntlet_sandbox.check:check"}
