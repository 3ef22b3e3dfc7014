"""Where a run works: git, its worktree, its documents and child processes."""
