# Gauntlet's settings for this repository. Commit this file; keys for providers
# belong in the environment. `gauntlet validate` checks it.

base_branch: current      # a run starts from, and merges into, the branch you are on
run_root: .gauntlet/runs  # PRDs, plans and the records of runs
asset_root: .gauntlet     # your own pipelines/, prompts/ and policy.yaml, if any

# Runs in the run's own worktree after each phase, and again after its review.
test_command: $test_command
# Acceptance clauses are checked against its JUnit XML report. pytest needs no set-up;
# have another runner write one to $$GAUNTLET_JUNIT_REPORT, or say where it puts its own:
# junit_report: target/surefire-reports/*.xml

# A fresh worktree has only what is committed. Say here what else it needs.
# worktree:
#   copy: [.env]
#   setup: npm ci

# Any role can use any adapter (claude-code, codex, api), but the builder and the
# verifier need tools, which api lacks. An api model is named as LiteLLM names it.
agents:
  builder:    {adapter: claude-code, model: opus}    # plans, implements and fixes
  reviewer:   {adapter: codex, model: gpt-5.5}       # reviews, and confirms fixes
  verifier:   {adapter: claude-code, model: opus}    # runs the work in a throwaway copy
  triage:     {adapter: api, model: gpt-5-mini}      # sorts the findings
  escalation: {adapter: api, model: gpt-5}           # second opinion on blockers
  mechanic:   {adapter: api, model: gpt-5-mini}      # drafts commit messages
  # Weighs the tool calls that the judge's rules cannot decide.
  judge_llm:  {adapter: api, model: gpt-5-mini, effort: minimal}
