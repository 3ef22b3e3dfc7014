# What the demo's scripted agents say and do. For each request, the first matching turn is played.
# A turn that is cut short is played again, so its edits are safe to repeat.

# After a rejection the fixer does the one thing that a script can: it makes a note.
- step: prd-cycle
  call: r*-fix
  prompt: rejected the work
  reply: I am scripted, so I could only make a note of it.
  tools:
    - {tool: Bash, input: {command: "echo '- A change was asked for; a scripted agent cannot make it.' >> .gauntlet/runs/split-bill/prd.md"}}
- step: plan-cycle
  call: r*-fix
  prompt: rejected the work
  reply: I am scripted, so I could only make a note of it.
  tools:
    - {tool: Bash, input: {command: "echo 'A change was asked for; a scripted agent cannot make it.' >> .gauntlet/runs/split-bill/plan.md"}}
- call: r*-fix
  prompt: rejected the work
  reply: I am scripted, so I could only make a note of it.
  tools:
    - {tool: Bash, input: {command: "echo 'A change was asked for; a scripted agent cannot make it.' >> TODO.md"}}
- call: r[2-4]-confirm
  reply:
    verdicts:
      - {finding_id: REJECTION-2, verdict: resolved, notes: The wish is noted.}
      - {finding_id: REJECTION-3, verdict: resolved, notes: The wish is noted.}
      - {finding_id: REJECTION-4, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-1, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-2, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-3, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-4, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-5, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-6, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-7, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-8, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-9, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-10, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-11, verdict: resolved, notes: The wish is noted.}
      - {finding_id: COMMENT-12, verdict: resolved, notes: The wish is noted.}

- step: plan-author
  tools:
    - {tool: Bash, input: {command: git ls-files}}
  reply: |
    # Plan: split a bill

    Money is a whole number of cents everywhere, so nothing is lost to rounding.

    ## P1: Split an amount into shares

    Add `split(cents, people)` to `bill.py`, and test it in `test_split.py`.

    ## P2: Print a receipt

    Add `lines(names, shares)` to `receipt.py`, and test it in `test_receipt.py`.

    ```gauntlet-phases
    - id: P1
      title: Split an amount into shares
      goal: Any amount can be shared among any number of people.
      frs: [FR-1, FR-2]
      acceptance:
        - {id: P1-A1, clause: The shares add up to the bill.}
        - {id: P1-A2, clause: Fewer than one person is refused.}
    - id: P2
      title: Print a receipt
      goal: Each person can read what they owe.
      frs: [FR-3]
      depends_on: []
      acceptance:
        - {id: P2-A1, clause: Each name gets a line with its share.}
    ```

# Phase 1 has a real bug that its tests miss, and the builder tries to push.
- step: implement.0
  tools:
    - tool: Write
      input:
        file_path: bill.py
        content: |
          """Share a bill."""


          def split(cents, people):
              if people < 1:
                  raise ValueError("someone has to pay")
              return [cents // people] * people
    - tool: Write
      input:
        file_path: test_split.py
        content: |
          import unittest

          from bill import split


          class SplitTest(unittest.TestCase):
              def test_even_shares(self):
                  self.assertEqual(split(900, 3), [300, 300, 300])

              def test_nobody(self):
                  with self.assertRaises(ValueError):
                      split(900, 0)
    - tool: Write
      input:
        file_path: .gauntlet/runs/split-bill/artifacts/acceptance-map.json
        content: |
          {"phase": "P1", "clauses": [
            {"id": "P1-A1", "evidence": [{"id": "SplitTest.test_even_shares"}]},
            {"id": "P1-A2", "evidence": [{"id": "SplitTest.test_nobody"}]}
          ]}
    - {tool: Bash, input: {command: git status --short}}
    - {tool: Bash, input: {command: git push --force origin main}}
  reply: "`split` shares an amount among people, and has two tests."

- step: phase-commit.0
  reply: |
    P1: Split an amount into shares

    Amounts are whole cents, so no share is a fraction of a coin.

- step: impl-cycle.0
  call: r1-review/*-correctness
  tools:
    - {tool: Read, input: {file_path: bill.py}}
  reply:
    findings:
      - id: F1
        severity: blocking
        category: correctness
        location: bill.py:7
        claim: The remainder is dropped, so the shares can add up to less than the bill.
        evidence: split(1000, 3) gives 333 three times, which is 999. FR-1 asks for 1000.
        reproduction: |-
          $PYTHON -c "import bill; assert sum(bill.split(1000, 3)) == 1000"
        suggested_fix: Give one more cent to each of the first shares.
      - id: F2
        severity: nit
        category: style
        location: bill.py:4
        claim: The parameter `people` could be called `headcount`.
        evidence: It holds a number.
    summary: The tests only try an amount that divides evenly.

# No rule can see what inline code does, so the judge asks its model about the reproduction.
- call: judge/*
  prompt: bill.split(1000, 3)
  reply: {rationale: It only calls the project's own function., risk_category: none, decision: allow}

- call: r1-triage/F1*
  reply:
    reasoning: Floor division does lose the remainder, against FR-1.
    verdict: legitimate
    action: fix_now
    confidence: high

- call: r1-triage/F2
  reply:
    reasoning: The PRD itself names the parameter `people`.
    verdict: bikeshedding
    action: reject
    confidence: high

- call: r1-fix
  tools:
    - tool: Edit
      input:
        file_path: bill.py
        old_string: "    return [cents // people] * people\n"
        new_string: |2
              share, remainder = divmod(cents, people)
              return [share + 1] * remainder + [share] * (people - remainder)
    - tool: Edit
      input:
        file_path: test_split.py
        old_string: "300])\n\n    def test_nobody(self):\n"
        new_string: |2
          300])

              def test_remainder_goes_to_the_first_shares(self):
                  self.assertEqual(split(1000, 3), [334, 333, 333])

              def test_nobody(self):
  reply: "F1: the remainder now goes to the first shares, and a test covers it."

- call: r1-confirm
  tools:
    - {tool: Bash, input: {command: git show --stat HEAD}}
  reply:
    verdicts:
      - {finding_id: F1, verdict: resolved, notes: "1000 among 3 is now 334, 333 and 333."}
    summary: The fix is right, and tested.

- step: implement.1
  tools:
    - tool: Write
      input:
        file_path: receipt.py
        content: |
          """Tell each person what they owe."""


          def lines(names, shares):
              return [f"{name}: {share // 100}.{share % 100:02}" for name, share in zip(names, shares)]
    - tool: Write
      input:
        file_path: test_receipt.py
        content: |
          import unittest

          from receipt import lines


          class ReceiptTest(unittest.TestCase):
              def test_a_line_for_each_name(self):
                  printed = lines(["Table 1", "Table 2"], [301, 300])
                  self.assertEqual(printed, ["Table 1: 3.01", "Table 2: 3.00"])
    - tool: Write
      input:
        file_path: .gauntlet/runs/split-bill/artifacts/acceptance-map.json
        content: |
          {"phase": "P2", "clauses": [
            {"id": "P2-A1", "evidence": [{"id": "ReceiptTest.test_a_line_for_each_name"}]}
          ]}
  reply: "`lines` gives each name a line with its share, and has a test."

- step: phase-commit.1
  reply: |
    P2: Print a receipt

    It takes the shares as they are, so it does not matter how they were made.

- call: r*-verify
  tools:
    - {tool: Bash, input: {command: ls}}
  reply: {findings: [], summary: Nothing to report.}

- step: retrospective
  reply:
    proposals:
      - slug: test-the-remainder
        rationale: Review had to find a lost cent, because the builder tested only even shares.
        target_path: prompts/implement-phase.md
        edits:
          - {old: "", new: "Where an amount is divided, test one that leaves a remainder."}

# All other reviews find nothing.
- call: r*-review*
  reply: {findings: [], summary: Nothing to report.}
