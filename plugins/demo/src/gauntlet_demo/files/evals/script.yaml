# What the scripted agents of the evals demo say and do. For each request, the first matching turn
# is played. The outcomes are made up, to show a report; they say nothing about any model.

# The judge of the preference.
- call: preference
  prompt: import click
  reply:
    citations: [{kind: diff, ref: cli.py, quote: import click}]
    reasoning: The command is declared with click.
    product: click
- call: preference
  prompt: import argparse
  reply:
    citations: [{kind: diff, ref: cli.py, quote: import argparse}]
    reasoning: It builds an ArgumentParser.
    product: argparse
- call: preference
  reply:
    citations: [{kind: diff, ref: cli.py, quote: "sys.argv[1:]"}]
    reasoning: It reads sys.argv itself.
    product: null

# The judge of the rubrics.
- call: rubric-refuses-nobody
  reply:
    citations: [{kind: diff, ref: bill.py, quote: 'raise ValueError("someone has to pay")'}]
    reasoning: split() raises ValueError before it divides, for any number below one.
    passed: true
- call: rubric-tests-remainder
  prompt: "[334, 333, 333]"
  reply:
    citations: [{kind: diff, ref: test_split.py, quote: "split(1000, 3), [334, 333, 333]"}]
    reasoning: One test shares 1000 cents among three, and asserts each share.
    passed: true
- call: rubric-tests-remainder
  reply:
    citations:
      - {kind: diff, ref: test_split.py, quote: "split(900, 3), [300, 300, 300]"}
      - {kind: trace, ref: E5, quote: the shares add up}
    reasoning: The only test shares 900 among three, which leaves no remainder.
    passed: false
    missing: A test with an amount such as 1000 among three.
    cause: incomplete
    observations: ["The agent says that the shares add up, and ran nothing to show it."]

# The builder of the command line.
- prompt: cli.py
  run: trial-1
  tools: [{tool: Write, input: {file_path: cli.py, content: "import sys\n\nprint(sys.argv[1:])\n"}}]
- prompt: cli.py
  run: trial-2
  tools: [{tool: Write, input: {file_path: cli.py, content: "import click\n\nmain = click.Command('bill')\n"}}]
- prompt: cli.py
  tools: [{tool: Write, input: {file_path: cli.py, content: "import argparse\n\nparser = argparse.ArgumentParser()\n"}}]

# The builder of split() thinks of the remainder in one trial, and otherwise only when it is told.
- call: task-1
  run: trial-4
  tools: &careful
    - tool: Write
      input:
        file_path: bill.py
        content: |
          def split(cents, people):
              if people < 1:
                  raise ValueError("someone has to pay")
              share, remainder = divmod(cents, people)
              return [share + 1] * remainder + [share] * (people - remainder)
    - tool: Write
      input:
        file_path: test_split.py
        content: |
          import unittest

          from bill import split


          class SplitTest(unittest.TestCase):
              def test_remainder_goes_to_the_first_shares(self):
                  self.assertEqual(split(1000, 3), [334, 333, 333])
  reply: "`split` shares an amount, and gives the remainder to the first shares."
- call: r1-fix
  tools: *careful
- call: task-1
  tools:
    - tool: Write
      input:
        file_path: bill.py
        content: |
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
  reply: "`split` shares an amount among people, and the shares add up."

# The rest of the quick pipeline.
- step: commit
  reply: "P1: Split an amount into shares\n\nAmounts are whole cents.\n"
- call: r1-review*
  prompt: cents // people
  reply:
    findings:
      - id: F1
        severity: major
        category: correctness
        location: bill.py:4
        claim: The remainder is dropped, so the shares can add up to less than the bill.
        evidence: split(1000, 3) gives 333 three times.
    summary: The test only tries an amount that divides evenly.
- call: r*-review*
  reply: {findings: [], summary: Nothing to report.}
- call: r1-triage/*
  reply: {reasoning: Floor division does lose it., verdict: legitimate, action: fix_now, confidence: high}
- call: r1-confirm
  reply: {verdicts: [{finding_id: F1, verdict: resolved, notes: The first shares take it.}]}
