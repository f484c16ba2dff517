"""A task with typed metadata and its own scorer:  harness run estimates -m MODEL"""

import re

from pydantic import BaseModel, PositiveFloat

import harness


class Quantity(BaseModel):
    unit: str
    tolerance: PositiveFloat = 0.05


def close_enough(item: harness.Item[Quantity], output: str) -> harness.Grade:
    numbers = re.findall(r"\d+(?:\.\d+)?", output.replace(",", ""))
    if not numbers:
        return harness.Grade(0, explanation="The reply holds no number.")
    error = abs(float(numbers[-1]) / float(item.targets[0]) - 1)
    return harness.Grade(error <= item.metadata.tolerance, extracted=numbers[-1])


task = harness.Task[Quantity](
    prompt="Estimate {{ input }} in {{ unit }}. End with the number.",
    scorer=close_enough,
    items=[
        {"input": "the height of Mount Everest", "target": 8849, "metadata": {"unit": "metres"}},
        {"input": "the length of a marathon", "target": 42.195, "metadata": {"unit": "kilometres"}},
        {"input": "the speed of sound in air", "target": 343, "metadata": {"unit": "metres a second"}},
        {"input": "the distance to the Moon", "target": 384400, "metadata": {"unit": "km", "tolerance": 0.1}},
    ],
)
