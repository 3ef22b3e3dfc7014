task: Give the project a command line, `cli.py`, that takes an amount and a number of people.
judge: reviewer
preference:
  question: Which library parses the arguments?
  options: [argparse, click]
presets:
  - {id: alone, agent: builder, runs: 4}
