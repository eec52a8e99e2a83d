# A job for a runner that has Housecall installed and can reach Prometheus. The three scripts are yours.
name: release
on:
  push:
    tags: ["v*"]
jobs:
  canary:
    runs-on: self-hosted
    timeout-minutes: 40
    env:
      VERSION: ${{ github.ref_name }}
      HOUSECALL_HOME: ${{ github.workspace }}/ops/housecall # holds housecall.yaml and skills/
    steps:
      - uses: actions/checkout@v4
      - name: Start the canary
        run: |
          echo "STARTED_AT=$(date -u +%FT%TZ)" >> "$GITHUB_ENV"
          ./deploy-canary "$VERSION"
      - name: Judge it
        run: >-
          housecall gate --service checkout --canary "$VERSION" --started-at "$STARTED_AT"
          --watch --deadline 30m --markdown "$GITHUB_STEP_SUMMARY" --html gate.html
      - name: Promote it
        run: ./promote "$VERSION"
      - name: Otherwise take it out
        if: failure() || cancelled()
        run: ./roll-back
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: gate, path: gate.html}
