name: standard
description: Reviews the PRD, writes and reviews a plan, and builds it phase by phase.
version: 1

stages:
  - id: base
    steps:
      - id: base-tests
        type: base_tests
        timeout_s: 3600

  - id: prd
    steps:
      - id: prd-cycle
        type: review_cycle
        mode: artifact
        artifact: prd.md
        review_prompt: prompts/review-document.md
        reviewer: reviewer
        triager: triage
        escalation_agent: escalation
        fixer: builder
        max_rounds: 2
      - id: prd-approve
        type: human_gate
        show: [prd.md]

  - id: plan
    steps:
      - id: plan-author
        type: agent_task
        agent: builder
        prompt: prompts/plan-author.md
        inputs: [prd.md]
        repo_write: false
        output: plan.md
        draft: {prompt: prompts/plan-complete.md, merge: plan_phases}
        validate: plan_phases
        halt_on: UPSTREAM CONFLICT
      - id: plan-cycle
        type: review_cycle
        mode: artifact
        artifact: plan.md
        review_against: prd.md
        review_prompt: prompts/review-document.md
        reviewers:
          - {profile: reviewer, lens: correctness}
          - {profile: reviewer, lens: spec-coverage}
        triager: triage
        escalation_agent: escalation
        fixer: builder
        max_rounds: 3
      - id: plan-lint
        type: phase_lint
      - id: plan-approve
        type: human_gate
        show: [plan.md]
        preflight: plan_preconditions

  - id: phases
    foreach: plan.phases
    steps:
      - id: implement
        type: agent_task
        agent: builder
        prompt: prompts/implement-phase.md
        inputs:
          - {name: prd.md, mode: reference}
          - {name: plan.md, mode: phase}
        preconditions_from: plan
        halt_on: UPSTREAM CONFLICT
      - id: tests
        type: shell
        run: "{{config.test_command}}"
        test_scope: phase
        timeout_s: 3600
        on_fail: {route_to: implement, max_retries: 2}
      - id: phase-commit
        type: commit
        message_agent: mechanic
      - id: acceptance-gate
        type: acceptance_gate
        timeout_s: 3600
        on_fail: {route_to: implement, max_retries: 2}
      - id: experiments
        type: experiments
        timeout_s: 3600
        on_fail: {route_to: implement, max_retries: 1}
      - id: impl-cycle
        type: review_cycle
        mode: code_review
        review_against: prd.md
        review_prompt: prompts/review-code.md
        reviewers:
          - {profile: reviewer, lens: correctness}
          - {profile: reviewer, lens: spec-coverage}
        verifier: verifier
        triager: triage
        escalation_agent: escalation
        fixer: builder
        max_rounds: 3
      - id: acceptance-recheck
        type: acceptance_gate
        timeout_s: 3600
        on_fail: {route_to: impl-cycle, max_retries: 1}
      - id: tests-recheck
        type: shell
        run: "{{config.test_command}}"
        test_scope: phase
        timeout_s: 3600
        on_fail: {route_to: impl-cycle, max_retries: 1}
      - id: experiments-recheck
        type: experiments
        timeout_s: 3600
      - id: phase-gate
        type: human_gate
        policy: auto_when_clean

  - id: final-validation
    when: config.phase_test_command
    steps:
      - id: full-tests
        type: shell
        run: "{{config.test_command}}"
        test_scope: full
        timeout_s: 3600

  - id: retro
    steps:
      - id: retrospective
        type: retrospective
        proposer: escalation
