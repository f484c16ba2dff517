"""Tell a model's thinking from its answer, so that a draft is never graded."""

import re

_CHANNEL = r"(?:<\|start\|>assistant)?<\|channel\|>"
MARKS = re.compile(
    r"[<\[◁](?:seed:)?think(?:ing)?(?:[>▷]|(?<=\[(?-i:THINK))\])|<\|(?:begin_of_thought|start_thinking)\|>"
    rf"|{_CHANNEL}analysis<\|message\|>|<\|channel>thought"
    r"|(?P<close>[<\[◁]/(?:seed:)?think(?:ing)?[>\]▷]|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
    rf"|(?:<\|end\|>\s?)?{_CHANNEL}final<\|message\|>|(?-i:assistantfinal))",
    re.IGNORECASE,
)
"""What models' own chat templates put around their thinking."""
_FRAME = re.compile(r"<\|(?:return|end|(?:begin|end)_of_solution|(?:start|end)_response)\|>", re.IGNORECASE)
_TAG = "(?:reasoning|analysis|thoughts?|scratchpad|reflection)"
_ASKED_FOR = re.compile(
    rf"<{_TAG}>|(?P<close></{_TAG}>|\.\.\.done thinking\.|here is my response:)", re.IGNORECASE
)


def without_thinking(text: str) -> str:
    """A reply as a rule reads it.

    Tags that a prompt asked for, such as `<reasoning>`, stay in the stored reply, where a grader may want them.
    A reply that is one closed block of that kind is its own answer.
    """
    answer = split_reasoning(text)[0]
    rest = split_reasoning(answer, _ASKED_FOR)[0]
    return rest if rest or "</" not in answer else _ASKED_FOR.sub("", answer)


def split_reasoning(text: str, marks: re.Pattern[str] = MARKS) -> tuple[str, str | None]:
    """Return a reply's answer and its thinking; a reply without them comes back untouched.

    A block that never closes was cut off, so it holds no answer. Text before a lone `</think>` is thinking
    too: some chat templates put the opening tag in the prompt.
    """
    if not any(start in text for start in ("<", "[", "◁", "assistantfinal", "done thinking", "my response:")):
        return text, None
    answer: list[str] = []
    thoughts: list[str] = []
    thinking, start = False, 0
    for tag in marks.finditer(text):
        closes = bool(tag["close"])
        if closes and not thinking:
            thoughts += answer
            answer = []
        (thoughts if thinking or closes else answer).append(text[start : tag.start()])
        thinking, start = not closes, tag.end()
    if not start:
        return text, None
    (thoughts if thinking else answer).append(text[start:])
    reasoning = "\n\n".join(filter(None, map(str.strip, thoughts)))
    return _trim(_FRAME.sub("", "".join(answer))), reasoning or None


def _trim(answer: str) -> str:
    # The first line keeps its indentation, which may continue a function.
    blank = len(answer) - len(answer.lstrip())
    return answer[answer.rfind("\n", 0, blank) + 1 :].rstrip()
