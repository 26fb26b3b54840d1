"""A data set whose answers a loopback server can work out: a ticket's number gives its kind."""

import csv
import re

KINDS = ("refund", "cancel", "bug")
GROUPS = ("billing", "Größe & co", "delivery")
SETTINGS = '[datasets.tickets]\nfile = "tickets.csv"\n'
FLAGS = ("--model=gpt-4o", "-m", "tickets")


def row(number):
    return [f"T{number}", GROUPS[number // 30 % 3], f"Ticket number {number}?", KINDS[number % 3]]


def write(project, rows, head=("id", "group", "question", "answer"), settings=SETTINGS):
    with (project.path / "tickets.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([head, *rows])
    project.configure(settings)


def model(misses=lambda number: False):
    def hook(ask):
        if found := re.search(r"Ticket number (\d+)", ask.user):
            return "no idea" if misses(int(found[1])) else f"{KINDS[int(found[1]) % 3].title()}."
        return None

    return hook


def recorded(project, server, *flags, misses=lambda number: False):
    """Ninety rows, and a baseline of them."""
    write(project, map(row, range(90)))
    server.hook = model(misses)
    project.pytest(*(flags or FLAGS))
    assert project.symgate("baseline", "accept").code == 0
    server.log.clear()
