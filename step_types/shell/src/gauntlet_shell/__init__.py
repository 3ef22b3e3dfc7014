"""The shell step: run a command in the run's worktree."""
