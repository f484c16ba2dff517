"""Running the command line as a user would, in this process."""

import csv
import json
from pathlib import Path

from click.testing import CliRunner

from harness.cli import main


def harness(*arguments, status=0):
    """Run a command and check its exit status. The result has `.stdout` and `.stderr`."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def harness_json(*arguments, status=0):
    return json.loads(harness(*arguments, "--json", status=status).stdout)


def refusal(*arguments):
    """The message with which a command refuses its input."""
    result = harness(*arguments, status=2)
    assert not result.stdout
    return result.stderr


def table(name, rows):
    """Write dicts as a CSV or JSONL file, and return its name."""
    rows = list(rows)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        if name.endswith(".jsonl"):
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)
    return name


def scores(name, values):
    """A table of scores for the items q0, q1, ..."""
    return table(name, ({"id": f"q{n}", "score": value} for n, value in enumerate(values)))


def sums(size, name="sums.csv"):
    """Closed items: the answer to "What is n + n?"."""
    return table(
        name, ({"id": f"q{n}", "input": f"What is {n} + {n}?", "target": 2 * n} for n in range(size))
    )


def essays(size, name="essays.csv"):
    """Open items, which need a judge."""
    return table(name, ({"id": f"e{n}", "input": f"Explain topic {n}."} for n in range(size)))
