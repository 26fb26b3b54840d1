# The gate for pull requests. `symgate init --pr` copies this to .github/workflows/symgate-pr.yml.
# It needs `model` and `baseline` in symgate's settings, that baseline committed, and the
# providers' keys as secrets.
name: Pull request gate

on:
  # The step "Look at the changes" takes the place of `paths`. A list here would fall behind the
  # settings, and would leave a required check waiting for ever on a pull request that it skips.
  pull_request:

permissions:
  contents: read
  pull-requests: write # For the comment.

concurrency:
  group: symgate-pr-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env: # Values reach the shell as variables, so that none is read as a command.
  MAX_REQUESTS: 2000 # The cap for each push. A function has no price, so this is not in dollars.
  UNRELATED: .github/* .gitignore LICENSE* # Files that your application never reads.
  FROM_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}

jobs:
  gate:
    name: symgate
    runs-on: ubuntu-latest
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
        working-directory: . # The folder that has the settings.
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # HEAD is the merge, and its first parent is the target branch.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Look at the changes
        id: changes
        run: | # With -I, Python imports nothing from the pull request.
          python -I - >> "$GITHUB_OUTPUT" <<'END'
          import os, subprocess, tomllib
          from fnmatch import fnmatch
          from pathlib import Path

          def git(*words):
              return os.fsdecode(subprocess.check_output(["git", *words]))

          def settings_at(commit):
              has_own = git("ls-tree", commit, "symgate.toml")
              name = "symgate.toml" if has_own else "pyproject.toml"
              try:
                  table = tomllib.loads(git("show", f"{commit}:./{name}").removeprefix("\ufeff"))
              except (subprocess.CalledProcessError, ValueError):
                  return {}  # Every change then counts, and symgate says what is wrong.
              return table.get("tool", {}).get("symgate", table if has_own else {})

          def texts(key, value):
              if isinstance(value, str):
                  yield key.replace("-", "_"), value
              elif isinstance(value, (dict, list)):
                  for pair in value.items() if isinstance(value, dict) else ((key, v) for v in value):
                      yield from texts(*pair)

          def touched(names):
              paths = [Path(os.path.normpath(Path.cwd() / name)) for name in names if name]
              paths += [Path(os.path.realpath(path)) for path in paths]
              files = [top / name for name in changed]
              return any(f.is_relative_to(p) or p.is_relative_to(f) for f in files for p in paths)

          top = Path(git("rev-parse", "--show-toplevel").rstrip("\n"))
          changed = git("diff", "--name-only", "--no-renames", "-z", "HEAD^1", "HEAD").split("\0")[:-1]
          now, before = settings_at("HEAD"), settings_at("HEAD^1")
          values = list(texts("", now))

          baselines = [str(now.get("baselines", "ci/baselines"))]
          if (own := str(now.get("baseline"))).endswith(".json"):
              baselines += [own, own.removesuffix(".json") + ".replies.jsonl"]
          moved = touched(baselines) or any(now.get(k) != before.get(k) for k in ("baseline", "baselines"))

          # Any text in the settings may be a path, whole or beside a colon, as in graders.py:same.
          named = [part for _, value in values for part in (value, *value.split(":")) if len(part) < 250]
          named += ["symgate.toml", "pyproject.toml", "requirements.txt", top / ".github/workflows/symgate-pr.yml"]
          # A team's own code or server may read any file, so then all but the unrelated ones count.
          code = ("function", "client", "tasks", "url", "model_url")
          has_code = not now or any(k in code or (k == "grader" and ":" in v) for k, v in values)
          related = [n for n in changed if not any(fnmatch(n, p) for p in os.environ["UNRELATED"].split())]

          print(f"relevant={moved or touched(named) or (has_code and bool(related))}".lower())
          print(f"baseline={moved}".lower())
          END

      - name: Install the project
        if: steps.changes.outputs.relevant == 'true' && env.FROM_FORK == 'false'
        run: |
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
          if [ ! -f pyproject.toml ]; then exit; fi
          # A pyproject.toml that builds no package may still list what the application needs.
          python -I - > "$RUNNER_TEMP/needs.txt" <<'END'
          import tomllib
          with open("pyproject.toml", "rb") as file:
              found = tomllib.load(file)
          needs = found.get("project", {}).get("dependencies", [])
          print("\n".join(["-e ."] if "build-system" in found else needs), end="")
          END
          if [ -s "$RUNNER_TEMP/needs.txt" ]; then pip install -r "$RUNNER_TEMP/needs.txt"; fi

      - name: Install symgate
        if: steps.changes.outputs.relevant == 'true' && env.FROM_FORK == 'false'
        env:
          SOURCE: ${{ secrets.SYMGATE_SOURCE || vars.SYMGATE_SOURCE }}
        run: pip install -- "${SOURCE:?Set the variable SYMGATE_SOURCE to a git URL or wheel of symgate}"

      - name: Gate
        id: gate
        if: steps.changes.outputs.relevant == 'true' && env.FROM_FORK == 'false'
        timeout-minutes: 30
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          out="$RUNNER_TEMP/symgate" code=0
          mkdir "$out"
          symgate run --max-requests="$MAX_REQUESTS" --run-dir="$out/run" 2> "$RUNNER_TEMP/errors" || code=$?
          cat "$RUNNER_TEMP/errors" >&2
          echo "code=$code" >> "$GITHUB_OUTPUT"
          if [ -f "$out/run/summary.json" ]; then
            symgate report "$out/run" --format markdown -o "$out/report.md"
            symgate report "$out/run" -o "$out/report.html"
          fi
          if [ "$code" != 0 ]; then exit "$code"; fi
          # symgate also exits with 0 if it only measured, or only met a threshold.
          compared=$(jq '[.cases[], .pooled[], .row_tests[]]
            | any(.status == "passed" and (.lost != null or .of_rows))' "$out/run/summary.json")
          echo "compared=$compared" >> "$GITHUB_OUTPUT"
          [ "$compared" = true ]

      - uses: actions/upload-artifact@v7
        if: always() && steps.gate.outputs.code != ''
        continue-on-error: true # The verdict stands without it.
        with:
          name: symgate-attempt-${{ github.run_attempt }}
          path: ${{ runner.temp }}/symgate # The run, and report.html with the replies in full.
          if-no-files-found: ignore

      - name: Comment
        if: always() # Whatever went wrong, an earlier verdict must not stand for this commit.
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          RELEVANT: ${{ steps.changes.outputs.relevant }}
          BASELINE_CHANGED: ${{ steps.changes.outputs.baseline }}
          CODE: ${{ steps.gate.outputs.code }}
          COMPARED: ${{ steps.gate.outputs.compared }}
        run: |
          if [ "$RELEVANT" = false ]; then
            echo "## ⏭️ NOT RUN: This pull request changes nothing that the gate depends on."
          elif [ "$FROM_FORK" = true ]; then
            echo "## ⚠️ NOT GATED: This pull request comes from a fork, whose code gets no secrets."
            printf '\n%s\n' "To gate it, review it and push its commits to a branch of this repository."
          elif [ "$CODE" = 4 ]; then
            printf '%s\n\n' "## ⚠️ NO VERDICT (bad input): symgate could not start."
            # Only symgate's own message, in an indented block, which nothing in its text can end.
            jq -Rrs '(capture("(^|\n)(?<text>ERROR: [\\s\\S]*)").text // "See the log.")[:1000]
              | splits("[\r\n]+") | select(. != "") | "    " + .' errors
          elif [ "$COMPARED" = false ]; then
            echo "## ⚠️ NO VERDICT: Nothing was compared with a baseline."
            printf '\n%s\n\n' "Record a baseline of enough rows, commit it, and name it as \`baseline\` in the settings."
            tail -n +3 symgate/report.md
          elif [ -f symgate/report.md ] && [[ $COMPARED = true || $CODE = 1 || $CODE = 75 ]]; then
            cat symgate/report.md
          else
            echo "## ⚠️ NO VERDICT: The job failed or was stopped before the gate could finish."
          fi > verdict.md

          marker="<!-- symgate -->"
          { # A report has at most 60,000 bytes, so all this fits in GitHub's 65,536 characters.
            echo "$marker"
            head -n 1 verdict.md
            if [ "$BASELINE_CHANGED" = true ]; then
              printf '\n> **%s** %s\n' "This pull request changes the baseline." \
                "The gate compares with the new one, so review that change too."
            fi
            tail -n +2 verdict.md
            printf '\n%s\n' "For commit $COMMIT. [The log and the whole report]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID)"
          } > comment.md
          cat comment.md >> "$GITHUB_STEP_SUMMARY"

          if [ "$FROM_FORK" = true ]; then # Its token cannot write a comment.
            if [ "$RELEVANT" = false ]; then exit; fi
            echo "::error::This pull request comes from a fork, so it was not gated."
            exit 1
          fi
          issues="repos/$GITHUB_REPOSITORY/issues"
          id=$(gh api --paginate "$issues/$NUMBER/comments" | jq -rs --arg marker "$marker" 'add
            | map(select(.user.login == "github-actions[bot]" and (.body | startswith($marker))))
            | .[0].id // empty')
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" -F body=@comment.md
          elif [ "$RELEVANT" != false ]; then
            gh api --silent --method POST "$issues/$NUMBER/comments" -F body=@comment.md
          fi
