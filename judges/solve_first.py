"""A pairwise judge that answers the question itself first, so that a confident mistake cannot lead it."""

from harness.judges import defuse, judge, parse_verdict


@judge
async def solve_first(item, a, b, ask, *, model: str = "openai/gpt-6-luna"):
    solution = await ask(model, item.question)
    shown = f"Question: {item.question}\n\nYour solution: {solution}\n\nAnswer A: {a}\n\nAnswer B: {b}"
    request = "Check both answers against your solution. End with [[A]], [[B]] or [[TIE]] for the better one."
    return parse_verdict(await ask(model, f"{defuse(shown)}\n\n{request}"))
