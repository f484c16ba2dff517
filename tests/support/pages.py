"""Awkward texts, and small verdicts to show."""

from tests.support.cli import harness_json, table

SCRIPT = (
    '</div></textarea><script>document.title = "ran"</script><img src=x onerror="document.title = `ran`">'
)
RIGHT_TO_LEFT = "שלום עולם مرحبا"
CONTROLS = "bell\x07 \x1b[2J \u202eesrever \x00"
CONTROLS_SPELT = r"bell\x07 \x1b[2J \u202eesrever \x00"
MEGABYTE = "long text " * 100_000 + "THE END"


def pairs_verdict(rows, name="rival.jsonl", *flags):
    """Compare recorded pairs, each given as (baseline's reply, candidate's, a_first, b_first)."""
    fields = ("output_a", "output_b", "a_first", "b_first")
    table(
        name,
        (
            {"id": f"p{n}", "input": f"Question {n}", **dict(zip(fields, r, strict=True))}
            for n, r in enumerate(rows)
        ),
    )
    return harness_json("compare", "--pairs", name, *flags)


def awkward_verdict():
    """Its items, in the order shown, hold SCRIPT, RIGHT_TO_LEFT, CONTROLS and MEGABYTE."""
    rows = [("plain", text, "b", "b") for text in (SCRIPT, RIGHT_TO_LEFT, CONTROLS, MEGABYTE)]
    return pairs_verdict(rows, "rival.jsonl", "--note", SCRIPT)
