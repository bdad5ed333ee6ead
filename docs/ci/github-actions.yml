# Copy to .github/workflows/squall.yml, and set the repository variables SQUALL_REPOSITORY
# (OWNER/NAME of squall's source) and SQUALL_COMMIT (the full hash to build).
name: squall

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    # An acceptance can lapse on a day when nobody pushes.
    - cron: "17 5 * * *"

permissions:
  contents: read

jobs:
  experiments:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install git and make
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends ca-certificates git make
          git config --global --add safe.directory "$GITHUB_WORKSPACE"

      - uses: actions/checkout@v4

      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.SQUALL_REPOSITORY }}
          ref: ${{ vars.SQUALL_COMMIT }}
          path: .squall-source

      - uses: actions/cache/restore@v4
        id: compiled
        with:
          path: .squall-ccache
          key: squall-build-${{ vars.SQUALL_COMMIT }}

      - name: Build squall
        run: CCACHE_DIR="$PWD/.squall-ccache" make -C .squall-source install

      - uses: actions/cache/save@v4
        if: steps.compiled.outputs.cache-hit != 'true'
        with:
          path: .squall-ccache
          key: squall-build-${{ vars.SQUALL_COMMIT }}

      # Put what your own agent needs here.
      - name: Install the agent
        run: |
          apt-get install --yes --no-install-recommends nodejs npm redis-server
          npm ci

      # Optional, with the last step. Without a ledger, a fix is reported as "passed".
      - uses: actions/cache/restore@v4
        with:
          path: .squall/ledger.db
          key: squall-ledger-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: squall-ledger-

      - name: Run the experiments
        run: |
          squall run --junit squall-reports/junit.xml --html squall-reports/report.html \
            --markdown squall-reports/summary.md

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('squall-reports/summary.md') != '' }}
        run: cat squall-reports/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: squall-reports
          path: squall-reports

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: .squall/ledger.db
          key: squall-ledger-${{ github.run_id }}-${{ github.run_attempt }}
