"""The human_gate step: wait for a person's approval."""
