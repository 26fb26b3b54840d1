import pytest

from model_fixtures.errors import SetupError
from symgate.engine.launch import prepare
from symgate.tasks.task import Case

CONFIGURATION = """\
samples = 30
label = "Größe “€”"
max-tokens = 500
threshold = 0.7
[thresholds]
multiplication = { default = 0.9, 12 = 0.5, 16 = "none" }
sum_of_sequence = 0.6
[levels]
multiplication = [12, 4]
[models.sloppy]
id = "automaton"
slip = 0.01
thresholds = { multiplication = { 12 = 0.25 } }
"""


@pytest.fixture
def setup(tmp_path):
    (tmp_path / ".git").mkdir()

    def read(text=None, name="symgate.toml", start=tmp_path, **flags):
        if text is not None:
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return prepare({"model": "automaton", **flags}, start)

    return read


def thresholds(found):
    cases = [("multiplication", level) for level in (4, 12, 16)]
    cases += [("sum_of_sequence", 5), ("symbolic_counting", 5)]
    return [found.plan.settings.threshold_for(Case(*case)) for case in cases]


def test_the_defaults(setup):
    found = setup()
    assert (found.suite.samples, found.suite.seed, found.spec.max_tokens) == (100, 0, 4096)
    assert found.suite.levels["multiplication"] == (2, 4, 6, 8, 10, 12, 16)
    assert thresholds(found) == [None] * 5


def test_the_most_specific_threshold_wins_and_the_flag_beats_them_all(setup):
    assert thresholds(setup(CONFIGURATION)) == [0.9, 0.5, "none", 0.6, 0.7]
    assert thresholds(setup(model="sloppy")) == [0.9, 0.25, "none", 0.6, 0.7]
    assert thresholds(setup(model="sloppy", threshold="0.3")) == [0.3] * 5


def test_flags_beat_the_configuration(setup):
    found = setup(CONFIGURATION)
    assert (found.suite.samples, found.spec.max_tokens) == (30, 500)
    assert found.suite.levels["multiplication"] == (4, 12)
    assert found.suite.levels["sum_of_sequence"][0] == 5
    found = setup(
        samples="7", levels="6, 8", max_tokens="9", model="sloppy", model_option=["slip=0.5"]
    )
    assert (found.suite.samples, found.spec.max_tokens) == (7, 9)
    assert set(found.suite.levels.values()) == {(6, 8)}
    assert (found.plan.model.settings["slip"], found.plan.model.simulated) == (0.5, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_configuration_saved_elsewhere_reads_the_same(setup, encoding, newline):
    clean = setup(CONFIGURATION).plan.settings
    assert setup(CONFIGURATION.replace("\n", newline).encode(encoding)).plan.settings == clean


@pytest.mark.parametrize("data", [b"", "".encode("utf-8-sig"), "\r\n".encode("utf-16")])
def test_an_empty_configuration_gives_the_defaults(setup, data):
    assert setup(data).suite.samples == 100


def test_pyproject_holds_the_same_settings(setup):
    assert setup("[tool.symgate]\nsamples = 3", "pyproject.toml").suite.samples == 3
    with pytest.raises(SetupError, match="Keep one"):
        setup("samples = 4")


def test_paths_start_at_the_configuration_wherever_the_command_is_typed(setup, tmp_path):
    (below := tmp_path / "a" / "b").mkdir(parents=True)
    found = setup('baselines = "bars"', start=below)
    assert found.plan.settings.baselines == tmp_path / "bars"
    assert found.folder.parent == tmp_path / "reports" / "runs"
    found = setup('baselines = "bars"', "a/other.toml", start=below, gate_config="../other.toml")
    assert found.plan.settings.baselines.resolve() == tmp_path / "a" / "bars"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sampels = 3", r"sampels is not a setting\. Did you mean 'samples'"),
        ("samples = ", r"not valid TOML: .*line 1|end of document"),
        ("samples = true", "must be a number"),
        ("samples = 1.5", "samples is 1.5, but must be a valid integer"),
        ("samples = 10001", "less than or equal to 10000"),
        ("threshold = 80", "for 80%, write 0.8"),
        ("threshold = nan", "from 0 to 1"),
        ("thresholds = 0.8", "must be a table"),
        (
            "[thresholds]\nmultiplication = { 12 = 50 }",
            r"multiplication\.12 is 50, but .* write 0.5",
        ),
        ("[thresholds]\nmultiplicaton = 0.5", "Did you mean 'multiplication'"),
        ("[thresholds]\nmultiplication = { defualt = 0.5 }", "a level or `default`"),
        ("[thresholds]\nsamples = 1", "no such task"),
        ("[levels]\nmultiply = [2]", "Did you mean 'multiplication'"),
        ("[models.a]\nid = 'gpt-4o'\ntemprature = 1", "Did you mean 'temperature'"),
        ("[models.a]\nid = 'gpt-4o'\nthreshold = 90", "write 0.9"),
        ("max_cost = 1\nmax-cost = 2", "set twice"),
        ("samples = 1\n[tool.symgate]\nseed = 2", "outside"),
        ("resume = 'latest'", "Give it as --resume"),
        pytest.param("#" * 1_000_001, "too large", id="large"),
    ],
)
def test_a_bad_configuration_is_explained(setup, text, message):
    with pytest.raises(SetupError, match=message):
        setup(text)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"threshold": "80%"}, "--threshold is '80%', but .* write 0.8"),
        ({"model": " "}, "--model is empty"),
        ({"baseline": ""}, "--baseline is empty"),
        ({"profile": "fast"}, "'paper', 'nightly', 'quick' or 'extended'"),
        ({"levels": "2;4"}, "such as 2,4,6"),
        ({"alpha": "0"}, "--alpha"),
        ({"tolerance": "2"}, "write 0.02"),
        ({"max_cost": "inf"}, "finite"),
        ({"concurrency": "0"}, "--concurrency"),
        ({"model_option": ["slip"]}, "KEY=VALUE"),
        ({"model_option": ["simulated=false"]}, "always labelled simulated"),
        ({"gate_config": "nowhere.toml"}, "Cannot read the configuration"),
        ({"batch": True, "early_stop": True}, "Choose one"),
    ],
)
def test_a_bad_flag_is_explained(setup, flags, message):
    with pytest.raises(SetupError, match=message):
        setup(**flags)
