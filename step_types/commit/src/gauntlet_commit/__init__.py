"""The commit step: close a phase with a well-formed commit."""
