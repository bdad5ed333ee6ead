# Copy to .github/workflows/squall.yml, and set the repository variables SQUALL_ARCHIVE (the URL of
# the .tar.gz that `make dist` built) and SQUALL_SHA256 (its hash, from SHA256SUMS).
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
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4

      - name: Install squall
        env:
          SQUALL_ARCHIVE: ${{ vars.SQUALL_ARCHIVE }}
          SQUALL_SHA256: ${{ vars.SQUALL_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/squall"
          cd "$RUNNER_TEMP/squall"
          curl --fail --silent --show-error --location --output archive "$SQUALL_ARCHIVE"
          echo "$SQUALL_SHA256  archive" | sha256sum --check
          tar -xzf archive --strip-components=1
          echo "$PWD/bin" >> "$GITHUB_PATH"

      # Put what your own agent needs here.
      - name: Install the agent
        run: npm ci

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
