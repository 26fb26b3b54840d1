"""What the tests of reports share: hostile text, a page's words, and a browser."""

import json
import shutil
from contextlib import contextmanager
from html.parser import HTMLParser

import pytest

HOSTILE = (
    '</pre></svg></title><script>window.hit=1</script><img src=x onerror="window.hit=1"> '
    "@octocat #12 [link](https://example.invalid) www.example.invalid | ``` ~~x~~ :smile: $a$ "
    "\\| ]]> {{ 7 * 7 }} \x1b[31m \x00 \u202e"
)
SMALL = ("-m", "multiplication", "--levels", "4,8", "--samples", "20")
HOSTED = ("--model", "claude-haiku-4-5", *SMALL)


def automaton(slip=0, *options):
    flags = (word for option in (f"slip={slip}", *options) for word in ("--model-option", option))
    return ("--model", "automaton", *flags)


def regressed(project, server, hook):
    """A run against a perfect baseline, with `hook` scripting the replies."""
    project.pytest(*HOSTED)
    project.symgate("baseline", "accept", "--as", "prod")
    server.hook = hook
    return project.pytest(*HOSTED, "--baseline", "prod")


def edit_summary(run, **fields):
    (run.folder / "summary.json").write_text(json.dumps(run.summary | fields))


def page_of(project, *runs, name="page.html"):
    ran = project.symgate("report", *(run.folder for run in runs), "-o", name)
    assert ran.code == 0, ran.output
    return Page(project.path / name)


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.file, self.html = file, file.read_text(encoding="utf-8")
        self.tags, self._words = [], []
        self.feed(self.html.partition("</head>")[2])
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._words.append(" " * (tag in ("td", "th", "dd", "li")))

    def handle_endtag(self, tag):
        if tag == "svg":
            self.tags.append((tag, {}))

    def handle_data(self, data):
        self._words.append(data)

    def drawn(self, kind):
        """The marks of a class in the charts, which leaves out the legend's."""
        found, inside = [], False
        for tag, attributes in self.tags:
            inside = attributes.get("class") == "chart" if tag == "svg" else inside
            if inside and kind in attributes.get("class", "").split():
                found.append(attributes)
        return found


@contextmanager
def chromium():
    """Not a fixture: while Playwright is open its event loop holds the thread."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.fail("These tests need Chromium on PATH: apt-get install chromium", pytrace=False)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def visit(browser, file, width=1280, **options):
    """Fails if the page logs an error, asks for anything but itself, or runs hostile text."""
    tab = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
    faults, requests = [], []
    tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(file.as_uri())
    yield tab
    assert tab.evaluate("window.hit") is None
    assert tab.locator("img[onerror]").count() == 0
    assert faults == []
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} == {file.as_uri()}
    tab.close()


def scrolls_sideways(tab):
    return tab.evaluate("document.documentElement.scrollWidth > innerWidth")
