name: standard
version: 1

stages:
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
        validate: plan_phases
        halt_on: UPSTREAM CONFLICT
      - id: plan-cycle
        type: review_cycle
        mode: artifact
        artifact: plan.md
        review_against: prd.md
        review_prompt: prompts/review-document.md
        reviewer: reviewer
        triager: triage
        escalation_agent: escalation
        fixer: builder
        max_rounds: 3
      - id: plan-lint
        type: phase_lint
      - id: plan-approve
        type: human_gate
        show: [plan.md]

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
        halt_on: UPSTREAM CONFLICT
      - id: tests
        type: shell
        run: "{{config.test_command}}"
        timeout_s: 3600
        on_fail: {route_to: implement, max_retries: 2}
      - id: phase-commit
        type: commit
        message_agent: mechanic
      - id: impl-cycle
        type: review_cycle
        mode: code_review
        review_against: prd.md
        review_prompt: prompts/review-code.md
        reviewer: reviewer
        triager: triage
        escalation_agent: escalation
        fixer: builder
        max_rounds: 3
      - id: tests-recheck
        type: shell
        run: "{{config.test_command}}"
        timeout_s: 3600
        on_fail: {route_to: impl-cycle, max_retries: 1}
      - id: phase-gate
        type: human_gate
