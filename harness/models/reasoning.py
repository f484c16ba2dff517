"""Tell a model's thinking from its answer, so that a draft is never graded."""

import re

_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)


def split_reasoning(text: str) -> tuple[str, str | None]:
    """Return a reply's answer and its `<think>` blocks; a reply without them comes back untouched.

    A block that never closes was cut off, so it holds no answer. Text before a lone `</think>` is thinking
    too: some chat templates put the opening tag in the prompt.
    """
    answer: list[str] = []
    thoughts: list[str] = []
    thinking, start = False, 0
    for tag in _TAG.finditer(text):
        closes = bool(tag[1])
        if closes and not thinking:
            thoughts += answer
            answer = []
        (thoughts if thinking or closes else answer).append(text[start : tag.start()])
        thinking, start = not closes, tag.end()
    if not start:
        return text, None
    (thoughts if thinking else answer).append(text[start:])
    reasoning = "\n\n".join(filter(None, map(str.strip, thoughts)))
    return _trim("".join(answer)), reasoning or None


def _trim(answer: str) -> str:
    # The first line keeps its indentation, which may continue a function.
    blank = len(answer) - len(answer.lstrip())
    return answer[answer.rfind("\n", 0, blank) + 1 :].rstrip()
