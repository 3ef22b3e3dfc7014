"""Runs and judges one trial. This runs in a worker."""
