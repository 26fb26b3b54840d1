# The nightly model gate. `symgate init` copies this to .github/workflows/symgate.yml.
# It needs a committed baseline for each model below, and the providers' keys as secrets.
# To record a baseline: symgate baseline record --model MODEL --as NAME
name: Model gate

on:
  schedule: # In a public repository, GitHub stops this after 60 days with no activity.
    - cron: "17 3 * * *"
  push: # A change of the pinned model.
    branches: ["**"]
    paths: [symgate.toml]
  workflow_dispatch:
    inputs:
      model:
        description: A model to try in place of the pinned ones, against their baselines

permissions:
  actions: read # To list the caches.
  contents: read

concurrency:
  group: symgate-${{ github.ref }}
  queue: max # Or a later run would cancel a night that is waiting for its turn.

jobs:
  gate:
    name: ${{ inputs.model || matrix.model }} against ${{ matrix.baseline }}
    runs-on: ubuntu-latest
    timeout-minutes: 135
    strategy:
      fail-fast: false
      matrix:
        include: # A row for each model. The cap is in US dollars, a resume included.
          - { model: prod, baseline: prod, max-cost: 10 }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install symgate
        env:
          SOURCE: ${{ secrets.SYMGATE_SOURCE || vars.SYMGATE_SOURCE }}
        run: pip install -- "${SOURCE:?Set the variable SYMGATE_SOURCE to a git URL or wheel of symgate}"
      - name: Install Allure's generator
        continue-on-error: true # The gate and its own report do without.
        run: npm install --global --ignore-scripts allure@3.18.0
      - uses: actions/cache/restore@v5
        id: history
        with:
          path: reports/runs/allure-history.jsonl
          key: allure/${{ inputs.model || matrix.model }}/${{ matrix.baseline }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: allure/${{ inputs.model || matrix.model }}/${{ matrix.baseline }}/
      - uses: actions/cache/restore@v5 # The earlier nights, for history.html.
        id: nights
        with:
          path: reports/runs/nights.jsonl
          key: nights/${{ inputs.model || matrix.model }}/${{ matrix.baseline }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights/${{ inputs.model || matrix.model }}/${{ matrix.baseline }}/
      - name: Gate
        timeout-minutes: 120
        env: # Values reach the shell as variables, so that none is read as a command.
          MODEL: ${{ inputs.model || matrix.model }}
          BASELINE: ${{ matrix.baseline }}
          MAX_COST: ${{ matrix.max-cost }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: exec python ci/nightly.py --model="$MODEL" --baseline="$BASELINE" --max-cost="$MAX_COST" -o night
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: night-${{ strategy.job-index }}-attempt-${{ github.run_attempt }}
          path: night # The reports, and history.html with all the nights so far.
      # A restore that fails looks like a miss. Saving tonight alone would then bury the earlier
      # nights, so a file that was not restored is saved only if GitHub says that it has none.
      - name: Look for caches
        id: first
        if: always()
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          SERIES: ${{ inputs.model || matrix.model }}/${{ matrix.baseline }}
        run: |
          for kind in allure nights; do
            none=$(gh api --method GET "repos/$GITHUB_REPOSITORY/actions/caches" \
              -f ref="$GITHUB_REF" -f key="$kind/$SERIES/" --jq '.total_count == 0')
            echo "$kind=$none" >> "$GITHUB_OUTPUT"
          done
      - uses: actions/cache/save@v5
        if: >-
          always() && hashFiles('reports/runs/allure-history.jsonl') != '' &&
          (steps.history.outputs.cache-matched-key != '' || steps.first.outputs.allure == 'true')
        with:
          path: reports/runs/allure-history.jsonl
          key: ${{ steps.history.outputs.cache-primary-key }}
      - uses: actions/cache/save@v5
        if: >-
          always() && hashFiles('reports/runs/nights.jsonl') != '' &&
          (steps.nights.outputs.cache-matched-key != '' || steps.first.outputs.nights == 'true')
        with:
          path: reports/runs/nights.jsonl
          key: ${{ steps.nights.outputs.cache-primary-key }}
