"""Inspect's own logs of a scripted agent."""

import inspect_ai
from inspect_ai import model as models
from inspect_ai.dataset import Sample
from inspect_ai.scorer import model_graded_fact
from inspect_ai.tool import ToolCall, tool


@tool
def echo():
    async def execute(text: str):
        """Say it back.

        Args:
            text: What to say.
        """
        return f"heard {text}"

    return execute


def output(thought, text="", *calls):
    message = models.ChatMessageAssistant(
        content=[models.ContentReasoning(reasoning=thought), models.ContentText(text=text)],
        tool_calls=[ToolCall(f"{thought}{n}", *call) for n, call in enumerate(calls)] or None,
    )
    choice = models.ChatCompletionChoice(message=message, stop_reason="tool_calls" if calls else "stop")
    usage = models.ModelUsage(input_tokens=10, output_tokens=5, total_tokens=15)
    return models.ModelOutput(model="model", choices=[choice], usage=usage)


def say(text):
    return "echo", {"text": text}


def inspected(solver, outputs, **limits):
    """Inspect's own log of a model that gives these outputs, and then grades itself."""
    model = models.get_model(
        "mockllm/model", custom_outputs=[*outputs, output("grading", "GRADE: C")], memoize=False
    )
    task = inspect_ai.Task([Sample("Q", target="6")], solver=solver, scorer=model_graded_fact(), **limits)
    return inspect_ai.eval(task, model, log_dir="inspect", display="none")[0].location
