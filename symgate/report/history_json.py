"""A history as JSON."""

import json
from collections.abc import Sequence

from symgate.gate.history import LastingChange, Series
from symgate.report.history_words import change_sentence, history_headline

_HIDDEN = {
    "format",
    "signs_only",
    "outcomes",
    "summarised",
    "baseline_hash",
    "settings_hash",
    "selection_hash",
}


def history_json(all_series: Sequence[Series], warnings: Sequence[str]) -> str:
    main, *others = [*map(_series_fields, all_series)] or [{"nights": [], "began": None}]
    document = {"format": 1, "changes": [], **main, "other_series": others, "warnings": warnings}
    return json.dumps(document, indent=2) + "\n"


def _series_fields(series: Series) -> dict[str, object]:
    return {
        **series.latest.model_dump(include={"model", "model_id", "baseline"}),
        "headline": history_headline(series),
        "began": series.began and _change_fields(series.began, series),
        "lower_from_the_start": bool(series.low_start),
        "changes": [_change_fields(change, series) for change in series.changes],
        "nights": [night.model_dump(mode="json", exclude=_HIDDEN) for night in series.nights],
    }


def _change_fields(change: LastingChange, series: Series) -> dict[str, object]:
    return {
        **change.nights[0].model_dump(mode="json", include={"run", "started"}),
        "what": change.sign or ("rise" if change.is_rise else "drop"),
        "task": change.scope and change.scope.task,
        "level": change.scope and change.scope.level,
        "size": round(change.size, 5),
        "interval": [round(end, 5) for end in change.interval],
        "nights": len(change.nights),
        "last_run_before": change.before and change.before.run,
        "first_run_after": change.after and change.after.run,
        "first_run_with_edited_rows": change.hidden_from and change.hidden_from.run,
        "note": change_sentence(change, series),
    }
