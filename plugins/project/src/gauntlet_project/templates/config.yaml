# Gauntlet's settings for this repository. Commit this file; keys for providers
# belong in the environment. `gauntlet doctor` checks it, and this machine.

base_branch: current      # a run starts from, and merges into, the branch you are on
run_root: .gauntlet/runs  # PRDs, plans and links to the records of runs
asset_root: .gauntlet     # what `gauntlet eject` copies here overrides the built-in file
$commits
# Runs in the run's own worktree after each phase, and again after its review.
# Acceptance clauses are checked against its report: that of pytest, Go or Cargo,
# one that it writes to $$GAUNTLET_JUNIT_REPORT, or one at the path `junit_report`.
$tests

# A fresh worktree has only what is committed. Say here what else it needs.
$worktree

# How many phases are built at once, where the plan lets them.
parallel_phases: 3
$sandbox
# Any role can use claude-code, codex, or acp with an `agent`: gemini, qwen, opencode
# or copilot. All but builder and verifier can also use api, with a model as
# LiteLLM names it.
agents:
$agents
