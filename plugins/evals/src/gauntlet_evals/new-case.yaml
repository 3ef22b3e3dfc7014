# The exact prompt for the agent. Give the context that you would give a developer, and a
# concrete outcome, but not the steps.
task: ""

# The agent profile that judges each rubric, from the diff and the trace.
judge: $judge

# A trial passes only if all criteria pass. Each should be one fact that the diff or the trace
# can show: "retries stop after a limit", not "follows best practices".
criteria:
  - id: behaviour
    rubric: ""
  - id: tests
    check: $check    # passes by exiting 0, in the tree that the agent left

# To explain a change in the pass rate, change only one thing between presets.
presets:
  - {id: base, agent: builder, runs: 5}
  # - {id: reviewed, pipeline: quick, runs: 5}
  # - {id: with-skill, agent: builder, skills: [.gauntlet/evals/skills/NAME], runs: 5}

# setup: npm ci                          # runs in the fresh clone, before the agent
# reference: .gauntlet/evals/solution    # a file or a folder that only the judge sees
# every: 1w                              # for `gauntlet eval run --due` and the console's timer
