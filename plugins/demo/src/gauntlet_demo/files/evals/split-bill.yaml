task: |
  Add `split(cents, people)` to `bill.py`, with tests. It returns each person's share in whole
  cents, and the shares add up to the bill. It refuses a number of people below one.
judge: reviewer
criteria:
  - id: adds-up
    check: |-
      $PYTHON -c "import bill; assert sum(bill.split(1000, 3)) == 1000, 'a cent is lost'"
  - id: tests-remainder
    rubric: A test covers an amount that does not divide evenly.
  - id: refuses-nobody
    rubric: Fewer than one person raises ValueError.
presets:
  - {id: alone, agent: builder, runs: 6}
  - {id: reviewed, pipeline: quick, runs: 6}
