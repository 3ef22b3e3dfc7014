# Save this as .github/workflows/gauntlet.yml. Gauntlet's docs/ci.md explains it.
name: Gauntlet

on: pull_request

permissions:
  contents: read
  issues: read
  pull-requests: write

# Two jobs that post at the same time could both leave a summary.
concurrency:
  group: gauntlet-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # Fill in the git URL of Gauntlet, and a tag or a commit.
  GAUNTLET_SOURCE: git+https://git.example.com/you/gauntlet.git@COMMIT
  NUMBER: ${{ github.event.pull_request.number }}

jobs:
  gauntlet:
    # A fork's pull request gets no secrets, and a token that cannot post.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      # The base, because the pull request can edit .gauntlet/config.yaml.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          # The tests can read .git/config.
          persist-credentials: false

      # Also install here what your tests need, and any agent CLI that your config names.
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap socat
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$GAUNTLET_SOURCE"

      - name: Check that the sandbox works
        id: sandbox
        run: bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true

      - name: Prove
        run: gauntlet prove --pr "$NUMBER" --post
        env:
          GITHUB_TOKEN: ${{ github.token }}

      - name: Review
        if: ${{ !cancelled() && steps.sandbox.outcome == 'success' }}
        run: gauntlet review --pr "$NUMBER" --no-fix --post
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
