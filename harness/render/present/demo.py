"""The demo: each planted truth beside the verdict that the pipeline reached."""

import shlex

from harness.render.blocks import Block, Heading, Paragraph
from harness.render.present.base import present
from harness.render.present.comparison import headline
from harness.workflows.results import Demo


@present.register
def _(result: Demo) -> list[Block]:
    logs = "" if result.logs == "logs" else f" --logs {shlex.quote(result.logs)}"
    blocks: list[Block] = [
        Paragraph("A simulation: mock systems and judges with a known truth, through the real pipeline.")
    ]
    for number, scene in enumerate(result.scenes, 1):
        blocks += [Heading(f"{number}. {scene.title}"), Paragraph(f"The truth: {scene.truth}.", quiet=True)]
        blocks.append(headline(scene.comparison))
        if step := scene.comparison.next:
            blocks.append(Paragraph(f"Next: {step}{logs * (':  ' in step)}"))
    return [*blocks, Paragraph(f"Each verdict is in the ledger. To read the evidence:  harness view{logs}")]
