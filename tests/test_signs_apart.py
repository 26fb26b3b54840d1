"""Signs by data set, for another provider of the same model, and with no probabilities."""

import json
import math
from pathlib import Path

import pytest

import symgate
from symgate.gate.readings import Reading, RecordedReadings
from symgate.gate.signs import CaseReadings, Sign, measure
from tests.wording_scenarios import Wobble, changed_nights

pytestmark = pytest.mark.slow

SETTINGS = """
[datasets.essays]
file = "essays.csv"
system_file = "essays.txt"
grader = "contains"
[datasets.labels]
file = "labels.csv"
system_file = "labels.txt"
grader = "contains"
[models.ours]
client = "client.py:Ours"
[models.theirs]
client = "client.py:Ours"
"""
CLIENT = """
import json, random, uuid
from pathlib import Path
from model_fixtures import Reply

class Ours:
    def __init__(self):
        self.how = json.loads(Path("how.json").read_text())

    async def ask(self, prompt):
        how, kind = self.how, prompt.user.split()[0]
        words = [random.choice(how.get("words", ["well"])) for _ in range(20)]
        return Reply(
            " ".join(["yes", *words]) if kind == "essay" else "yes",
            input_tokens=10 + len(prompt.system),
            output_tokens=how.get(kind, 400 if kind == "essay" else 1),
            served_model=how.get("name", "m-1"),
            response_id=prompt.user if how.get("cached") else uuid.uuid4().hex,
            token_probabilities=[("yes", 0.5)],
        )
"""
BOTH = "essays or labels"


def behave(**how):
    Path("how.json").write_text(json.dumps(how))


def record(project, select, *flags):
    return project.symgate("baseline", "record", "--model=ours", "--as=prod", "-m", select, *flags)


def night(select=BOTH, model="ours", **flags):
    return symgate.run(model=model, baseline="prod", select=select, **flags).summary


def sign(summary, name):
    return next(found for found in summary["signs"] if found["sign"] == name)


def changes(summary):
    return [change["sign"] for change in summary["changes"]]


@pytest.fixture
def team(project):
    project.configure(SETTINGS)
    Path("client.py").write_text(CLIENT)
    for name, rows in (("essay", 50), ("label", 125)):
        lines = (f"{name} {number},yes\n" for number in range(rows))
        Path(f"{name}s.csv").write_text("question,answer\n" + "".join(lines))
        Path(f"{name}s.txt").write_text("Be brief.")
    behave()
    return project


@pytest.mark.parametrize("early_stop", [False, True])
def test_short_rows_do_not_hide_that_long_replies_got_shorter(team, early_stop):
    record(team, BOTH)
    behave(essay=300)
    together, alone = night(early_stop=early_stop), night("essays", early_stop=early_stop)
    assert changes(together) == changes(alone) == ["reply_length"]
    assert sign(together, "reply_length")["brief"] == "replies are 25% shorter in essays"


def test_an_edited_prompt_turns_the_signs_off_for_its_own_set_only(team):
    record(team, BOTH)
    Path("labels.txt").write_text("Be very brief.")
    behave(label=5)
    summary = night()
    assert {found["status"] for found in summary["signs"]} == {"passed"}
    assert "leave out labels" in summary["signs_note"]
    assert {found["status"] for found in night("labels")["signs"]} == {"xfailed"}
    behave(essay=300)
    assert changes(night()) == ["reply_length"]


def test_served_names_are_kept_by_set(team):
    record(team, "essays")
    assert "Warning" not in record(team, "labels").output
    behave(name="m-2")
    said = " ".join(record(team, "labels").output.split())
    assert "the baseline has essays from a model that was served under another name" in said
    assert sign(night(), "served_model")["brief"] == "the server names it m-2 in essays"


def test_the_same_model_elsewhere_is_held_to_every_sign_but_its_name(team):
    record(team, BOTH)
    behave(name="org/M1")
    alike = night(model="theirs", same_model=True, on_change="fail")
    assert (alike["verdict"], sign(alike, "reply_length")["status"]) == ("pass", "passed")
    behave(name="org/M1", essay=300)
    assert night(model="theirs", on_change="fail")["verdict"] == "pass"
    assert team.symgate("compare", "prod", "latest", "--same-model").code == 1
    ran = team.pytest("--model=theirs", "--baseline=prod", "-m", BOTH, "--same-model", "-n2")
    assert changes(ran.summary) == changes(team.pytest("--replay").summary) == ["reply_length"]


def test_choose_shows_the_signs_of_each_candidate(team):
    record(team, BOTH)
    behave(essay=300)
    command = ("choose", "ours", "theirs", "--baseline=prod", "-m", BOTH, "--same-model")
    said = " ".join(team.symgate(*command).output.split())
    assert "Signs of theirs: Unlike in the baseline, replies are 25% shorter in essays" in said
    team.symgate(*command, "-o", "table.json")
    for candidate in json.loads(Path("table.json").read_text())["candidates"]:
        assert sign(candidate, "reply_length")["moved"]


def test_a_probability_that_is_no_number_is_a_change_unless_the_baseline_had_such():
    def moved(before, after):
        old, new = ([Reading(1, 1, False, [("aa", p)]) for p in side] for side in (before, after))
        kept = RecordedReadings.of(old).by_problem()
        readings = [CaseReadings(dict(enumerate(kept)), dict(enumerate(new)))]
        return measure(Sign.TOKEN_PROBABILITIES, readings, 0.001, is_greedy=True).moved

    sound, broken = [0.5] * 40, [*[0.5] * 39, math.nan]
    assert (moved(sound, sound), moved(sound, broken), moved(broken, broken)) == (
        False,
        True,
        False,
    )


def test_other_wording_of_the_same_length_is_a_change(team):
    said = record(team, "essays").output
    assert said.count("90 requests") == 2
    assert "well" not in Path("ci/baselines/prod.json").read_text()
    assert sign(night("unchanged"), "reply_wording")["status"] == "passed"
    behave(words=["indeed"])
    (change,) = night("unchanged")["changes"]
    assert (change["sign"], change["before"], change["after"]) == ("reply_wording", 1, 0.048)


def test_a_cache_that_repeats_a_sampled_reply_gives_no_false_change_later(team):
    behave(cached=True)
    record(team, "essays")
    behave(words=["one", "other"])
    assert sign(night("essays"), "reply_wording")["after"] is None


def test_a_cap_that_leaves_no_room_for_second_replies_costs_only_that_sign(team):
    stopped = record(team, "essays", "--max-requests=45")
    assert stopped.code == 75
    done = team.symgate("baseline", "record", "--resume", "--max-requests=52")
    assert done.code == 0
    assert "38 problems could not be asked a second time" in " ".join(done.output.split())
    summary = night("essays")
    assert (summary["verdict"], sign(summary, "reply_wording")["status"]) == ("pass", "xfailed")


def test_in_simulation_a_model_that_samples_is_unchanged_and_a_fault_is_found():
    assert changed_nights(Wobble(0.05), 200)["changed"] <= 0.01
    assert changed_nights(Wobble(0.001), 50, fault=0.1)["changed"] == 1
