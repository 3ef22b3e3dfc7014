"""The review_cycle step: review, triage, fix, confirm."""
