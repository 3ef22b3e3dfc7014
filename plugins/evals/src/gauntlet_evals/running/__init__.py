"""The caller's side: planning a cycle, and handing its trials to an executor."""
