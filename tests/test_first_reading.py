"""What is printed and drawn for someone who has read no docs."""

import re

import symgate
from tests import tickets
from tests.reports import Page

FLAGS = ("--model=gpt-4o", "--baseline=prod")


def recorded(project, server, misses=lambda number: False):
    tickets.write(project, map(tickets.row, range(90)))
    server.hook = tickets.model(misses)
    assert project.symgate("baseline", "record", *tickets.FLAGS, "--as=prod").code == 0


def test_a_team_with_only_its_own_data_is_not_told_to_add_tasks(project, server):
    recorded(project, server)
    ran = project.pytest(*FLAGS)
    assert (ran.code, ran.summary["warnings"]) == (0, [])
    named = project.pytest(*FLAGS, "-m", "tickets or multiplication")
    assert (named.code, "lacks multiplication" in named.output) == (4, True)


def test_xfails_are_explained_and_unmeasured_signs_come_after_the_results(project, server):
    recorded(project, server, lambda number: number < 28)
    ran = project.pytest(*FLAGS)
    said = re.search(r"no loss, and no pass: 1 test had too little .*; (\d) signs? of", ran.output)
    assert f"{1 + int(said[1])} xfailed" in ran.output
    project.symgate("report")
    page = Page(ran.folder / "report.html").text
    assert (
        page.index("all groups")
        < page.index("Has the model changed?")
        < page.index("could not be measured")
    )


def test_a_gain_is_no_negative_drop(project, server):
    recorded(project, server, lambda number: number < 6)
    server.hook = tickets.model()
    note = project.pytest(*FLAGS).case("tickets", "billing")["note"]
    assert re.search(r"The rise is 20 points \(95% interval [\d.]+ to 3\d\)", note), note


def test_a_candidate_that_fails_one_test_is_worse_in_part(project, server):
    recorded(project, server, lambda number: 30 <= number < 45)
    server.hook = tickets.model(lambda number: number < 15)
    run = symgate.run(model="gpt-4o", baseline="prod")
    table = project.symgate("compare", "prod", run.folder, "--format=text").output
    assert re.search(r"worse in part +FAIL", table), table
