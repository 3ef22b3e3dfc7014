"""Review cases: a change with a known bug, or with none, and how well a reviewer does on it."""
