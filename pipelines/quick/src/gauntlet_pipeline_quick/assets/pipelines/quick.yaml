name: quick
description: Implements one small task, tests and reviews it, and stops at one gate.
version: 1
approved: [prd.md]

stages:
  - id: base
    steps:
      - id: base-tests
        type: base_tests
        timeout_s: 3600

  - id: task
    steps:
      - id: implement
        type: agent_task
        agent: builder
        prompt: prompts/implement-task.md
        inputs: [prd.md]
        halt_on: UPSTREAM CONFLICT
      - id: tests
        type: shell
        run: "{{config.test_command}}"
        timeout_s: 3600
        on_fail: {route_to: implement, max_retries: 2}
      - id: commit
        type: commit
        message_agent: mechanic
      - id: experiments
        type: experiments
        timeout_s: 3600
        on_fail: {route_to: implement, max_retries: 1}
      - id: review
        type: review_cycle
        mode: code_review
        review_against: prd.md
        review_prompt: prompts/review-code.md
        reviewer: reviewer
        triager: triage
        escalation_agent: escalation
        fixer: builder
      - id: tests-recheck
        type: shell
        run: "{{config.test_command}}"
        timeout_s: 3600
        on_fail: {route_to: review, max_retries: 1}
      - id: experiments-recheck
        type: experiments
        timeout_s: 3600
      - id: approve
        type: human_gate
