"""The verbs, flags, keys and files that scripts and repositories bring from gauntlet-spec 1.4.0."""

import json

import pytest

import gauntlet
from helpers import assert_refused, drive, gate, script, shell

FLAGS = {
    "version": "",
    "init": "--from-repo",
    "doctor": "--writability",
    "new": "",
    "run": "--pipeline --pipeline-file --no-judge --run-id --watch --console-host --console-port "
    "--no-browser --interactive",
    "status": "--json --interactive",
    "logs": "--step -f --follow",
    "approve": "--gate --notes --no-judge --skip-preflight",
    "reject": "--notes --gate --terminal --no-judge",
    "resume": "--response --accept-artifacts --reset-interrupted --no-judge",
    "abort": "",
    "recover": "--reason",
    "rollback": "--phase",
    "finish": "",
    "clean": "--force",
    "sweep": "--all --json --detach --foreground",
    "report": "--trend",
    "feedback": "",
    "proposals review": "--slug",
    "ledger backfill": "",
    "serve": "--host --port --resume --no-browser",
    "judge serve": "--policy --audit --judge-model --judge-effort --host --port "
    "--repo-root --run-id",
    "review": "--pr --issue --intent -m --message --intent-provenance --approved-intent "
    "--code-only --base --rounds --test --no-test --response",
}
CHANNELS = {"desktop": True, "slack": True, "webhook": True}
CHANNELS |= dict.fromkeys(("slack_webhook", "webhook_url", "kinds"))
LIMITS = {"budget_usd": 5, "step_timeout_s": 60, "agent_silent_timeout_s": 60, "effort": "low"}
CLI_KEYS = LIMITS | {"timeout_s": 600, "watchdog_silence_s": 60, "base_flags": []}
CONFIG = {
    "branch_prefix": "gauntlet/",
    "worktree": {"mode": "same_tree"},
    "test_command": "pytest",
    "phase_test_command": None,
    "collectors": {"pytest": {"command": ["pytest", "--collect-only"]}},
    "interrupted_step": "reset_to_base",
    "reviewer_mutation": "revert",
    "checkpoint_commits": "squash",
    "cycle_convergence": "strict",
    "max_frs_per_phase": 3,
    "triage_concurrency": 4,
    "stream_step_output": False,
    "heartbeat_interval_s": 15,
    "suspend_credit_cap_s": 43200,
    "agent_silence_s": 300,
    "keep_awake": True,
    "external_scheduler": False,
    "resume_on_quota": "auto",
    "resume_on_provider_unavailable": "auto",
    "quota_retry_interval_s": 1800,
    "quota_denials_before_escalation": 6,
    "max_auto_resume_attempts": 3,
    "dependency_retry_attempts": 3,
    "dependency_retry_base_s": 2,
    "dependency_retry_max_delay_s": 30,
    "providers": {
        "anthropic": {"window_hours": 5, "window_budget": 9, "budget_unit": "cost"}
        | {"enforce": False, "fallback_estimate": None}
    },
    "identities": {"builder": {"name": "Builder", "email": "builder@example.com"}},
    "redaction": {"extra_env_vars": [], "extra_patterns": [], "min_value_length": 8},
    "issue_tracker": {"provider": "linear", "api_key_env": "KEY", "timeout_s": 10}
    | {"workspace": None},
    "review": {"state_dir": ".reviews"},
    "notify": CHANNELS,
    "web": {"handoff": False, "sweep_interval_s": 120, "notify": CHANNELS | {"in_tab": True}},
    "agents": {
        "builder": CLI_KEYS
        | {"adapter": "claude-code", "model": "opus", "executable": "claude", "env": {}}
        | {"permission_mode": "acceptEdits", "output_format": "json", "append_system_prompt": "x"}
        | {"allowed_tools": ["Bash"], "disallowed_tools": [], "tools": ["Bash"], "max_turns": 9},
        "reviewer": CLI_KEYS
        | {"adapter": "codex", "model": "gpt-5.5", "executable": "codex", "sandbox": "read-only"}
        | {"reasoning_effort": "low", "skip_git_repo_check": False},
        "triage": LIMITS
        | {"adapter": "api", "model": "gpt-5-mini", "timeout_s": 120, "max_schema_retries": 2}
        | {"temperature": 1, "max_tokens": 900, "reasoning_effort": "low"},
    },
}
STEP_KEYS = {
    "shell": "run test_scope",
    "agent_task": "agent prompt prompt_text inputs output validate commit_output phase schema "
    "findings_schema repo_write halt_on require_signal disposition_agent preconditions_from",
    "commit": "message message_agent prompt plan_section max_redrafts phase agent",
    "human_gate": "show policy preflight",
    "phase_lint": "artifact size_lint",
    "acceptance_gate": "collector map",
    "adversarial_cycle": "mode artifact phase reviewer reviewers triager fixer confirmer "
    "escalation_agent verifier disposition_agent max_rounds convergence reviewer_mutation "
    "triage_concurrency dedup_jaccard_threshold review_against review_base commit_each_fix_round "
    "findings_schema triage_schema confirm_schema review_prompt rereview_prompt fix_prompt "
    "confirm_prompt verify_prompt triage_prompt intent_path intent_provenance intent_independent",
    "retrospective": "agents proposer retro_prompt synthesis_prompt proposals_optional",
}
MANIFEST = (
    "run_id slug branch base_branch pipeline prompt_hashes status current_step warnings steps "
    "suspensions commits auto_approvals auto_approval_disabled totals agent_usage recoveries "
    "intent pr ratified_artifacts worktree_mode"
)


@pytest.mark.parametrize("verb", FLAGS)
def test_a_verb_takes_its_flags(scratch, verb):
    first, *rest = verb.split()
    command = gauntlet.Plugins().commands().get(first)
    command = command.commands[rest[0]] if rest else command
    taken = {flag for p in getattr(command, "params", ()) for flag in (*p.opts, *p.secondary_opts)}

    assert scratch.cli(first, *rest, "--help").exit_code == 0
    assert set(FLAGS[verb].split()) <= taken


def test_a_config_with_every_key_loads(scratch):
    scratch.configure(**CONFIG)
    scratch.pipeline(shell("a"))

    result = scratch.cli("validate")

    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize("kind", STEP_KEYS)
def test_a_step_takes_its_keys(scratch, kind):
    schema = json.loads(scratch.cli("schema", "pipeline").stdout)
    choices = schema["properties"]["stages"]["items"]["properties"]["steps"]["items"]["allOf"]
    (own,) = (c["then"] for c in choices if c["if"]["properties"]["type"]["const"] == kind)

    common = "id type when foreach on_fail timeout_s budget_usd effort"
    assert set(f"{common} {STEP_KEYS[kind]}".split()) <= own["properties"].keys()


def test_a_runs_folder_has_the_files_that_people_and_scripts_read(scratch):
    script(scratch)
    scratch.pipeline(shell("a"), gate())
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="done")
    folder = scratch.run().folder

    names = "RUN.md pipeline.yaml config.yaml heartbeat.json steps/a/output.txt ../PR.md"
    assert [name for name in names.split() if not (folder / name).is_file()] == []
    assert set(MANIFEST.split()) <= json.loads((folder / "manifest.json").read_text()).keys()


def test_the_record_of_the_config_holds_no_secret(scratch):
    builder = {"adapter": "codex", "model": "gpt-5.5", "env": {"LOGIN": "hunter2-hunter2"}}
    hooks = [{"webhook_url": f"http://hook/private-{name}"} for name in ("é", "b")]
    scratch.configure(agents={"builder": builder}, notify=hooks[0], web={"notify": hooks[1]})
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")

    record = (scratch.run().folder / "config.yaml").read_text()

    assert json.loads(record)["agents"]["builder"] == {"adapter": "codex", "model": "gpt-5.5"}
    assert "private" not in record


def test_yaml_1_1_switches_an_agent_on_any_step_and_a_short_suffix_all_load(scratch):
    scratch.write(".gauntlet/config.yaml", "{keep_awake: no, notify: {desktop: Off}}")
    stage = {"id": "only", "steps": [shell("a", agent="builder")]}
    scratch.write("pipelines/mine.yml", {"name": "mine", "stages": [stage]})

    said = scratch.cli("validate", "mine").stdout

    assert "agent: has no effect on a shell step" in said
    values = gauntlet.Project(scratch.root).config.values
    assert (values["keep_awake"], values["notify"]["desktop"]) == (False, False)


def test_a_config_under_another_name_is_not_passed_over(scratch):
    (scratch.root / ".gauntlet/config.yaml").rename(scratch.root / ".gauntlet/config.yml")

    assert_refused(scratch.cli("validate"), "config.yml is not read; rename it")
