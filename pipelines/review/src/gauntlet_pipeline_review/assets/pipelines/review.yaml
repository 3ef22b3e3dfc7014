# `gauntlet review` sets each review_cycle's base, rounds and intent, and adds steps at the end.
name: review
description: Reviews an existing change. It is meant to be started by `gauntlet review`.
version: 1

stages:
  - id: review
    steps:
      - id: review-cycle
        type: review_cycle
        mode: code_review
        phase: REVIEW
        review_prompt: prompts/review-code.md
        reviewer: reviewer
        triager: triage
        escalation_agent: escalation
        fixer: builder
        reviewer_mutation: revert
