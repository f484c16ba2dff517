"""A rater at the queue's page, and what they leave in the logs."""

import json
from pathlib import Path

from harness.store.folder import Logs
from harness.workflows.labelling import Queue
from tests.support.pages import pairs_verdict

HURRY = "const wait = setTimeout; window.setTimeout = (resume) => wait(resume, 0)"
"""Takes away the moment for which a new card ignores keys, for tests that give many labels."""


def withheld(size=120):
    """The judge picks the longer reply, which is the candidate's. The baseline's is the right one."""
    rows = [("right " + "a" * (20 + n % 7), "wrong " + "b" * (50 + n % 11), "b", "b") for n in range(size)]
    return pairs_verdict(rows, "rival.jsonl", "--note", "first try")["entry"]


def queue_of(name, logs="logs"):
    """The queue of a verdict or a run."""
    logs = Logs(logs)
    return Queue(logs, logs.find_run(name) if logs.run_path(name).exists() else logs.ledger.find(name))


def stored():
    """Every line of the label files, those taken back too."""
    files = Path("logs/labels").glob("*.jsonl")
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def ready(tab):
    tab.wait_for_selector('#queue[aria-busy="false"]')


def sit(tab, address, name="rater-1", hurry=True):
    """Open a queue and give a name."""
    if hurry:
        tab.add_init_script(HURRY)
    tab.goto(address)
    ready(tab)
    tab.get_by_label("Rater").fill(name)
    tab.keyboard.press("Enter")
    ready(tab)


def press(tab, keys):
    for key in keys:
        tab.keyboard.press(key)
        ready(tab)


def asked(tab):
    return tab.inner_text("#question .text")


def right_key(tab):
    """The key for the answer that starts with "right"."""
    return "1" if tab.inner_text("#left").startswith("right") else "2"
