"""The demo: each planted truth beside the verdict that the pipeline reached."""

from harness.render.blocks import Block, Heading, Paragraph, next_step
from harness.render.present.base import present
from harness.render.present.comparison import headline
from harness.render.present.gate import gate_headline, measures
from harness.workflows.results import Demo


@present.register
def _(result: Demo) -> list[Block]:
    blocks: list[Block] = [
        Paragraph("A simulation: mock systems and judges with a known truth, through the real pipeline.")
    ]
    for number, scene in enumerate(result.scenes, 1):
        blocks += [Heading(f"{number}. {scene.title}"), Paragraph(f"The truth: {scene.truth}.", quiet=True)]
        gate = scene.comparison.gate
        blocks += [gate_headline(gate), *measures(scene.comparison)] if gate else [headline(scene.comparison)]
        blocks += next_step(scene.comparison.step)
    return [
        *blocks,
        Paragraph("Each verdict is in the ledger. To read the evidence:", command="harness view"),
    ]
