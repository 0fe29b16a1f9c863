# Proves the ticks of every plan from git history, reruns their checks, and puts the report in the job's summary.
# Save it as .github/workflows/glla.yml, and set the repository variable GLLA_GIT_URL to where you get glla from.
name: glla

on:
  pull_request:
  push:
    branches: [main]

# The plan's commands are code from the pull request, so the job gets no rights and no secrets.
permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The proofs are in the history.
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive

      - name: Install glla
        env:
          GLLA_GIT_URL: ${{ vars.GLLA_GIT_URL }}
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          cargo +stable install --locked --git "${GLLA_GIT_URL:?set the repository variable GLLA_GIT_URL}" glla

      # Install here the tools that the plan's `setup` and checks need.

      - name: Verify
        run: glla verify --rerun

      - name: Report
        if: ${{ !cancelled() }}
        run: glla report --markdown >> "$GITHUB_STEP_SUMMARY"
