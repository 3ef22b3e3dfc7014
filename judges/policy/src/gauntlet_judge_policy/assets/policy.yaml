# Your own rules for the judge, on top of the built-in ones. Each is tried on every command that a
# tool call would run. A denial always wins; `ask` hands the call to the model rung.
version: 1

# network:
#   allow: [docs.example.com, "*.internal.example.com"]

# deny:
#   - name: no-seeding
#     description: Seeding wipes the shared database; use the test fixtures.
#     commands: [make seed]
#     examples:
#       match: [cd api && make -j4 seed]
#       no_match: [grep "make seed" README.md]

# ask:
#   - name: migrations
#     applies_to_tools: [Write, Edit]
#     path_patterns: [/migrations/]

# allow:
#   - name: our-generator
#     commands: [acme generate]
