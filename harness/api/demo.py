"""`harness demo`: the whole pipeline on simulations whose truth is known."""

from itertools import product
from typing import Unpack

from harness.analysis.compare.result import Comparison
from harness.api.run import run
from harness.records import Item
from harness.store.folder import Logs
from harness.tasks.task import System, Task
from harness.workflows.context import Options
from harness.workflows.results import Demo, Scene

_TOPICS = {
    "nature": "tides rainbows earthquakes yeast echoes glaciers eclipses",
    "money": "inflation auctions insurance pensions mortgages tariffs",
    "technology": "encryption batteries radar vaccines lasers satellites compilers",
}
_READERS = (
    "child nurse farmer pilot lawyer chef student sceptic poet plumber mayor tourist banker sailor teacher"
)


def demo(**options: Unpack[Options]) -> Demo:
    def scene(title: str, truth: str, task: Task, models: tuple[str, str], judge: str | None = None) -> Scene:
        systems = [System(name=f"prompt-v{n}", model=f"mock:{model}") for n, model in enumerate(models, 1)]
        comparison = run(task, systems, judge=judge, **options | {"note": f"Demo: {title}"}).comparison
        assert isinstance(comparison, Comparison)
        return Scene(title=title, truth=truth, comparison=comparison)

    scenes = [
        scene(
            "A five-point lead that is noise",
            "both systems are right 80% of the time, and the second was lucky",
            _sums(200),
            ("accuracy=0.8,seed=9", "accuracy=0.8,seed=11"),
        ),
        scene(
            "A judge that picks the first slot",
            "the systems are equal, and the judge favours whichever answer it reads first",
            _explanations(),
            ("quality=0.6,seed=1", "quality=0.6,seed=2"),
            "mock:position=0.4,noise=0.05",
        ),
        scene(
            "The length trap",
            "the systems are equal, but the second writes more and the judge likes length",
            _explanations(),
            ("quality=0.6,seed=5", "quality=0.6,length=1.5,seed=6"),
            "mock:length=0.4,noise=0.05",
        ),
        scene(
            "A real win",
            "the first system is right 72% of the time, and the second 85%",
            _sums(400),
            ("accuracy=0.72,seed=1", "accuracy=0.85,seed=2"),
        ),
        scene(
            "A gain that a guard refuses",
            "the second system is right more often, and costs seven times as much",
            _sums(300).model_copy(update={"gate": "better", "guards": {"cost": "20%", "seconds": "25%"}}),
            ("accuracy=0.7,cost=0.002,seconds=1.5,seed=3", "accuracy=0.86,cost=0.014,seconds=1.5,seed=4"),
        ),
    ]
    return Demo(scenes=scenes, logs=str(Logs(options.get("logs")).root))


def _sums(size: int) -> Task:
    terms = [(17 + 13 * n % 83, 25 + 7 * n) for n in range(size)]
    items = [
        Item(
            id=f"q{n}",
            input=f"What is {a} + {b}?",
            target=str(a + b),
            metadata={"digits": str(len(str(a + b)))},
        )
        for n, (a, b) in enumerate(terms, 1)
    ]
    return Task(name="sums", items=items)


def _explanations() -> Task:
    topics = [(subject, topic) for subject, names in _TOPICS.items() for topic in names.split()]
    items = [
        Item(id=f"q{n}", input=f"Explain {topic} to a {reader}.", metadata={"subject": subject})
        for n, (reader, (subject, topic)) in enumerate(product(_READERS.split(), topics), 1)
    ]
    return Task(name="explanations", items=items)
