"""Builds a run's Allure page with Allure's own generator, and keeps its history."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from model_fixtures.errors import SetupError
from symgate.files import bundled, read_text, short, trying_to, write_text
from symgate.report.allure_results import complete_results
from symgate.report.words import start_time
from symgate.store.folders import ALLURE_RESULTS
from symgate.store.run import StoredRun
from symgate.text import one_line

HISTORY_NAME = "allure-history.jsonl"
_KEPT_RUNS, _SECONDS = 100, 600
# Whatever a version of the generator puts in the page, the browser then loads nothing.
_POLICY = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'unsafe-inline' 'unsafe-eval' data: blob:\">"
)
_Point = dict[str, Any]


def build_site(run: StoredRun, root: Path, history: Path) -> str:
    generator = find_generator(root)
    started = round(run.summary.started.timestamp() * 1000)
    earlier = [
        point
        for point in _read_history(history)
        if point["uuid"] != run.record.id and point["timestamp"] <= started
    ]
    with trying_to("build the Allure page", "Check free space and permissions."):
        with tempfile.TemporaryDirectory(prefix="symgate-") as scratch:
            html, point = _generate(generator, run, Path(scratch), earlier)
        _remember(history, point | {"uuid": run.record.id, "timestamp": started})
    return html.replace("<head>", f"<head>{_POLICY}", 1)


def find_generator(root: Path) -> str:
    places = (root / "reports", root, bundled("reports"))
    folders = os.pathsep.join(str(place / "node_modules" / ".bin") for place in places)
    if found := shutil.which("allure", path=folders) or shutil.which("allure"):
        return str(Path(found).absolute())
    raise SetupError(
        f"Allure's generator is neither in node_modules nor on PATH. {_how_to_get(root)} "
        "`symgate report` without --allure needs nothing more."
    )


def _how_to_get(root: Path) -> str:
    folder = bundled("reports")
    pinned = json.loads((folder / "package.json").read_bytes())["devDependencies"]["allure"]
    command = f"npm install --global allure@{pinned}"
    if (root / "reports").resolve() == folder.resolve():
        command = f"npm ci --prefix {short(folder)}"
    return f"With Node.js 20 or later, install it with `{command}`."


def _generate(
    generator: str, run: StoredRun, scratch: Path, earlier: list[_Point]
) -> tuple[str, _Point]:
    """Work on a copy, since a killed run, or one made with --alluredir, may lack results."""
    results, history, site = scratch / ALLURE_RESULTS, scratch / HISTORY_NAME, scratch / "site"
    if (run.folder / ALLURE_RESULTS).is_dir():
        shutil.copytree(run.folder / ALLURE_RESULTS, results, copy_function=shutil.copyfile)
        results.chmod(0o700)
    complete_results(results, run)
    history.write_text(_lines(earlier), encoding="utf-8")
    config = json.loads((bundled("reports") / "allurerc.json").read_bytes())
    config |= {
        "name": f"{run.title}, {start_time(run)}",
        "output": str(site),
        "historyPath": str(history),
    }
    config["plugins"]["allure2"]["options"]["reportName"] = run.title
    (scratch / "allurerc.json").write_text(json.dumps(config), encoding="utf-8")
    # Allure's own variables can make it publish the report to a service.
    variables = {key: value for key, value in os.environ.items() if not key.startswith("ALLURE_")}
    try:
        done = subprocess.run(
            [generator, "generate", ALLURE_RESULTS, "--config", "allurerc.json"],
            cwd=scratch,
            env=variables | {"ALLURE_NO_ANALYTICS": "true", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SetupError(
            f"{generator} did not end in {_SECONDS} seconds. Use `symgate report` without --allure."
        ) from None
    points = _read_history(history)
    if done.returncode or not (site / "index.html").is_file() or len(points) <= len(earlier):
        output = one_line(done.stdout.decode(errors="replace"), 500) or "nothing"
        raise SetupError(
            f"{generator} built no page, and said: {output}. symgate needs Allure 3, not the older "
            f"one for Java. {_how_to_get(Path.cwd())}"
        )
    return (site / "index.html").read_text(encoding="utf-8"), points[-1]


def _read_history(file: Path) -> list[_Point]:
    if not file.exists():
        return []
    lines = read_text(file, "Allure history", 200_000_000).split("\n")
    try:
        points = [json.loads(line) for line in lines if line.strip()]
        if all(point["uuid"] and point["timestamp"] >= 0 for point in points):
            return points
    except (ValueError, KeyError, TypeError):
        pass
    raise SetupError(
        f"{short(file)} is not an Allure history, or is damaged, and was left as it is. Delete it "
        "to start the trends anew, or give another --history."
    )


def _remember(file: Path, point: _Point) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):  # Each model of a matrix may be adding its run.
        points = {known["uuid"]: known for known in (*_read_history(file), point)}
        ordered = sorted(points.values(), key=lambda known: known["timestamp"])
        write_text(file, _lines(ordered[-_KEPT_RUNS:]))


def _lines(points: list[_Point]) -> str:
    return "".join(json.dumps(point) + "\n" for point in points)
