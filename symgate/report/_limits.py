"""Warnings that a limit on tokens, and not the model, may be behind a run's misses."""

from collections.abc import Iterator

from model_fixtures.windows import RAISE_THE_WINDOW, is_window
from symgate.store.run import StoredRun
from symgate.text import counted, one_line


def limit_warnings(run: StoredRun) -> Iterator[str]:
    too_long, detail = run.store.over_the_window()
    if too_long:
        yield (
            f"{counted(too_long, 'problem')} did not fit the context window, and counted as "
            f"truncated. {one_line(detail or '', 400)}"
        ).rstrip()
    # A client judges each count as it comes, and may then have had nothing to set it against.
    if alike := {case: n for case, n in run.store.misses_of_one_size() if is_window(n)}:
        yield (
            f"Every prompt of {one_line(', '.join(map(str, alike)), 300)} was counted as "
            f"{' or '.join(f'{n:,}' for n in sorted({*alike.values()}))} tokens, a usual size of "
            "context window, and most answers are wrong. If the server cuts prompts there, those "
            f"misses are not the model's. {RAISE_THE_WINDOW}"
        )
    chosen, sent = run.plan.model.settings.get("max_tokens"), run.record.token_limit
    if isinstance(chosen, int) and sent and sent > chosen:
        yield (
            f"The token limit was {sent:,} and not {chosen:,}, as for a model that reasons. "
            f"To save the requests that it takes to find that out, add --max-tokens={sent}."
        )
