"""`test_scope`: running only the tests that a phase can have affected."""

import json
from typing import Any

from gauntlet import StepCheck, StepContext, write_text
from gauntlet_shell import ShellSettings

_MAX_CONTEXT_CHARS = 24_000


def check_scope(scope: str, other_text: str, keys: list[str], check: StepCheck) -> None:
    if other_text or keys != ["test_command"]:
        raise check.error("run", "must be exactly {{config.test_command}} to have a test_scope")
    if scope == "phase" and check.config.get(ShellSettings).phase_test_command:
        later = check.later()
        if not any(step.get("test_scope") == "full" and not step["foreach"] for step in later):
            remedy = "add a later step with `test_scope: full`, outside any foreach"
            raise check.error("test_scope", f"phase_test_command may skip tests, so {remedy}")


def select_tests(scope: str, full_command: str, ctx: StepContext) -> tuple[str, dict[str, str]]:
    """Return the test command and its variables. If in doubt, select all tests."""
    phase_command = ctx.config.get(ShellSettings).phase_test_command
    context: dict[str, Any] = {"version": 1, "mode": "full", "command": full_command}
    env = {"GAUNTLET_TEST_MODE": "full"}
    if scope == "full" or not phase_command:
        context["reason"] = "full scope" if scope == "full" else "there is no phase_test_command"
    else:
        facts = _changes_of_the_phase(ctx)
        phase_context = (
            context | facts | {"mode": "phase", "command": phase_command, "reason": "phase"}
        )
        if doubt := _reason_to_run_all(phase_context):
            context["reason"] = doubt
        else:
            context = phase_context
            env = {
                "GAUNTLET_TEST_MODE": "phase",
                "GAUNTLET_TEST_BASE_SHA": facts["base_sha"],
                "GAUNTLET_TEST_CONTEXT": json.dumps(context),
            }
    write_text(ctx.folder / "test-selection.json", json.dumps(context, indent=2) + "\n")
    return context["command"], env


def _changes_of_the_phase(ctx: StepContext) -> dict[str, Any]:
    git, base, now = ctx.git, ctx.base_commit, ctx.git.revision()
    content, documents = git.content(now), f":(exclude,literal){ctx.run.state.start.folder}"

    def paths(kinds: str) -> list[str]:
        options = ("--name-only", "--no-renames", "-z", f"--diff-filter={kinds}")
        return git("diff", *options, base, content, "--", documents).split("\0")[:-1]

    return {
        "base_sha": base,
        "head_sha": now.commit,
        "head_tree": git("rev-parse", "HEAD^{tree}"),
        "changed_paths": paths("d"),
        "deleted_paths": paths("D"),
        "worktree_fingerprint": content,
    }


def _reason_to_run_all(context: dict[str, Any]) -> str | None:
    if context["deleted_paths"]:
        return "files were deleted"
    if not context["changed_paths"]:
        return "nothing has changed"
    return "too much has changed" if len(json.dumps(context)) > _MAX_CONTEXT_CHARS else None
