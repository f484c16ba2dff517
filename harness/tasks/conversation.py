"""One conversation as it unfolds: what is asked next, and of whom. It makes no call."""

from dataclasses import dataclass, replace
from typing import Any

from harness.models import Model, Reply, Request
from harness.records import Item, Message
from harness.tasks.systems import ReadySystem

_NOT_RUN = "This tool was not run."


@dataclass(frozen=True)
class Turn:
    model: Model
    request: Request
    number: int
    is_users: bool = False
    """Whether it is the simulated user who is asked."""

    @property
    def name(self) -> str:
        return f"turn {self.number}" + (", the simulated user" if self.is_users else "")

    @property
    def is_cacheable(self) -> bool:
        """A function that is not given the history may keep its own, so it must see every turn."""
        return self.model.takes("messages")


class Conversation:
    def __init__(self, system: ReadySystem, item: Item[Any], sample: int) -> None:
        self._system, self._item = system, item
        self._request = system.request(item, sample)
        self._scripted = iter(item.turns or ())
        self.trace = [message for message in item.chat if message.role != "system"]
        """What was said, without the system's prompts and examples, which would tell a judge who it is."""
        self.start = len(self.trace)
        """Where in `trace` the item's own history ends."""
        self.reasoning: list[str | None] = []
        """Of each of the assistant's turns since."""
        self.next: Turn | None = Turn(system.model, self._request, 1)

    def add(self, reply: Reply) -> None:
        """Take the reply to `next`."""
        turn, user = self.next, self._system.user
        assert turn
        if user and turn.is_users:
            self._say(user.next_turn(reply), turn.number)
            return
        self.trace += (steps := _steps(reply))
        self.reasoning += [*(None for step in steps[:-1] if step.role == "assistant"), reply.reasoning]
        self._send(*self._as_history(reply, turn.number))
        said = next(self._scripted, None)
        if said is None and user and turn.number < user.max_turns:
            request = user.request(self._item, self._request.sample, self.trace)
            self.next = Turn(user.model, request, turn.number + 1, is_users=True)
        else:
            self._say(said, turn.number + 1)

    def _say(self, text: str | None, number: int) -> None:
        self.next = None
        if text is not None:
            self.trace.append(Message(role="user", content=text))
            self._send(self._system.later_turn(self._item, text))
            self.next = Turn(self._system.model, replace(self._request, turn=number), number)

    def _send(self, *messages: Message) -> None:
        self._request = replace(self._request, messages=[*self._request.messages, *messages])

    def _as_history(self, reply: Reply, number: int) -> list[Message]:
        """A service refuses a call that has no result. A function has run its own, and gets back only its text."""
        if not reply.tool_calls or self._system.model.is_function:
            return [Message(role="assistant", content=reply.text)]
        calls = [
            call.model_copy(
                update={
                    "id": call.id or f"call_{number}_{index}",
                    # Servers parse the history's arguments, and would fail the sample for a wrong call.
                    "arguments": call.arguments if isinstance(call.arguments, dict) else {},
                }
            )
            for index, call in enumerate(reply.tool_calls)
        ]
        results = [Message(role="tool", content=_NOT_RUN, tool_call_id=call.id) for call in calls]
        return [Message(role="assistant", content=reply.text, tool_calls=calls), *results]


def _steps(reply: Reply) -> list[Message]:
    """A reply as turns. A function's own trace may repeat the conversation before it, and the reply."""
    own = [message for message in reply.trace or () if message.role != "system"]
    steps = own[max((index + 1 for index, each in enumerate(own) if each.role == "user"), default=0) :]
    if steps and steps[-1].role == "assistant" and steps[-1].words == reply.text and not steps[-1].tool_calls:
        steps.pop()
    calls = None if any(step.tool_calls for step in steps) else list(reply.tool_calls or ()) or None
    return [*steps, Message(role="assistant", content=reply.text, tool_calls=calls)]
