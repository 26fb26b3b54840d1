# The nightly model gate, with a job for each task and one that joins them.
# `symgate init --sharded` copies this to .github/workflows/symgate.yml.
# It needs a committed baseline, and the provider's key as a secret.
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
        description: A model to try in place of the pinned one, against its baseline

permissions:
  actions: read # To list the caches.
  contents: read

concurrency:
  group: symgate-${{ github.ref }}
  queue: max # Or a later run would cancel a night that is waiting for its turn.

env: # Values reach the shell as variables, so that none is read as a command.
  MODEL: ${{ inputs.model || 'prod' }}
  BASELINE: prod
  MAX_COST: 4 # US dollars for each shard, a resume included.

jobs:
  shard:
    name: ${{ matrix.tasks }}
    runs-on: ubuntu-latest
    timeout-minutes: 135
    strategy:
      fail-fast: false
      matrix:
        tasks:
          - sum_of_sequence
          - modular_arithmetic
          - decimal_arithmetic
          - multiplication
          # The rest: symbolic_counting, what the nightly profile adds, and your own tasks.
          - not (sum_of_sequence or modular_arithmetic or decimal_arithmetic or multiplication)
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
      - name: Ask
        timeout-minutes: 120
        env:
          TASKS: ${{ matrix.tasks }}
          SHARD: ${{ strategy.job-index }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: exec python ci/nightly.py --model="$MODEL" --baseline="$BASELINE" --max-cost="$MAX_COST" --shard="$TASKS" -o "shards/$SHARD"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ strategy.job-index }}
          path: shards
          overwrite: true # A shard that is run again takes the place of its first try.

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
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
          key: allure/${{ env.MODEL }}/${{ env.BASELINE }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: allure/${{ env.MODEL }}/${{ env.BASELINE }}/
      - uses: actions/cache/restore@v5 # The earlier nights, for history.html.
        id: nights
        with:
          path: reports/runs/nights.jsonl
          key: nights/${{ env.MODEL }}/${{ env.BASELINE }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights/${{ env.MODEL }}/${{ env.BASELINE }}/
      - uses: actions/download-artifact@v8
        continue-on-error: true # The merge names the tasks that are missing, and does not pass.
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - name: Merge
        run: exec python ci/nightly.py --merge shards/* -o night
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: night-attempt-${{ github.run_attempt }}
          path: night # The reports, and history.html with all the nights so far.
      # A restore that fails looks like a miss. Saving tonight alone would then bury the earlier
      # nights, so a file that was not restored is saved only if GitHub says that it has none.
      - name: Look for caches
        id: first
        if: always()
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          SERIES: ${{ env.MODEL }}/${{ env.BASELINE }}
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
