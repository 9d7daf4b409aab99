name: Run a suite

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
    inputs:
      suite:
        description: A shipped suite's name, or a path in the repository
        default: asr
      plugin:
        description: A plugin package to install, as a pip requirement
      defense:
        description: The one defense to run, such as the plugin's

permissions: {}

jobs:
  run:
    runs-on: ubuntu-latest
    # This job may run someone's plugin, so it can write nothing.
    permissions:
      contents: read
    env:
      SUITE: ${{ inputs.suite || 'asr' }}
      PLUGIN: ${{ inputs.plugin }}
      DEFENSE: ${{ inputs.defense }}
      BENCHBOX_CACHE: .benchbox-cache
    steps:
      - uses: actions/checkout@8e8c483db84b4bee98b60c0593521ed34d9990e8 # v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6
        with:
          python-version: "3.15"
      - name: Install
        run: python -m pip install -- . ${PLUGIN:+"$PLUGIN"}
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5
        with:
          path: .benchbox-cache
          key: benchbox-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: benchbox-
      - name: Run
        timeout-minutes: 330
        run: benchbox run --out run ${DEFENSE:+"--defense=$DEFENSE"} -- "$SUITE"
      - name: Summarise
        if: always()
        run: |
          if [ -f run/README.md ]; then cat run/README.md >> "$GITHUB_STEP_SUMMARY"; fi
          benchbox cache --prune 30
      # A plugin could have written anything into the cache, so only runs without one are saved.
      - if: always() && !inputs.plugin
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5
        with:
          path: .benchbox-cache
          key: benchbox-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6
        with:
          name: run
          path: run
