import pytest

import harness


@pytest.fixture
def bots():
    """Runs two planted systems. Each is a mapping from a measure to its value on item n, or None for a failure."""

    def system(name, planted):
        def reply(prompt):
            values = {key: value(int(prompt)) for key, value in planted.items()}
            if values.pop("replies", True) is None:
                raise RuntimeError("down")
            return harness.Reply(
                text="x" * values.pop("characters", 1), cost=values.pop("cost", None), data=values
            )

        return harness.System(name=name, model=reply)

    def graded(item, output, sample):
        return sample.data

    def run(*planted, items=200, **options):
        task = harness.Task(items=[{"id": f"q{n}", "input": str(n)} for n in range(items)], scorer=graded)
        names = ["old", "new", "third"][len(planted) == 1 :]
        return harness.run(task, list(map(system, names, planted)), fresh=True, **options)

    return run
