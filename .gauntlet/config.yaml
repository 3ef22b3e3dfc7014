# For working on Gauntlet with Gauntlet: `gauntlet run SLUG --pipeline bootstrap`.
base_branch: main
run_root: .gauntlet/runs
asset_root: .gauntlet
test_command: make lint test

worktree:
  setup: make .venv/dev-installed .clis/installed

agents:
  builder:    {adapter: claude-code, model: opus}
  verifier:   {adapter: claude-code, model: opus}
  reviewer:   {adapter: codex, model: gpt-5.5}
  escalation: {adapter: codex, model: gpt-5.5}
  triage:     {adapter: claude-code, model: haiku}
  mechanic:   {adapter: claude-code, model: haiku}
  judge_llm:  {adapter: claude-code, model: haiku}
