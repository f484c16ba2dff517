"""A simulated user: a model that writes a user's next turn, in pursuit of a goal."""

import re
from collections.abc import Sequence
from typing import Any

from harness.errors import CallError, InputError
from harness.models import Reply, Request, load_model
from harness.records import Item, Message, digest
from harness.store.tables import TableOptions
from harness.tasks.task import User
from harness.templates import Template, item_fields

_ROLE = """You are playing a person who is talking to an assistant. You are never the assistant.

Your goal: {goal}

Write only your next message, briefly, as that person would. Make up no facts beyond those in your goal.
Once the goal is met, or clearly cannot be, write only [END]."""
_OPENING = "(The conversation begins. Write your first message.)"
_END = re.compile(r"\[END\]|\A\W*END\W*\Z|\A\s*\Z|(?i:\[end\]\W*\Z)")


class ReadyUser:
    def __init__(self, user: User, options: TableOptions) -> None:
        if isinstance(user.model, str) and user.model.startswith("replay:"):
            raise InputError(
                "a replay cannot be the simulated user. Write recorded turns in a `turns` column."
            )
        self.model = load_model(user.model, options)
        self.max_turns = user.max_turns
        self._goal = Template(user.goal, "the goal of the simulated user")
        self.settings = user.settings
        self.definition = {
            "model": self.model.source.definition,
            "goal": user.goal,
            "max_turns": user.max_turns,
            "settings": user.settings,
            "role": digest([_ROLE, _OPENING]),
        }

    def goal(self, item: Item[Any]) -> str:
        return self._goal.render(item_fields(item))

    def request(self, item: Item[Any], sample: int, trace: Sequence[Message]) -> Request:
        """The conversation from the other side. A user sees what is said, and nothing of tools."""
        goal = self.goal(item)
        messages = [
            Message(role="system", content=_ROLE.format(goal=goal)),
            Message(role="user", content=_OPENING),
        ]
        for turn in trace:
            if turn.role == "user":
                messages.append(Message(role="assistant", content=turn.text))
            elif turn.role == "assistant":
                # An agent's several steps are one turn to the user.
                before = messages.pop().text if messages[-1].role == "user" else ""
                messages.append(Message(role="user", content="\n\n".join(filter(None, (before, turn.words)))))
        said = [each if each.text else Message(role=each.role, content="(No reply.)") for each in messages]
        return Request(said, item, sample, self.settings, "user", goal=goal)

    def next_turn(self, reply: Reply) -> str | None:
        """None ends the conversation."""
        if reply.stop == "refusal" or (reply.stop == "length" and not reply.text.strip()):
            raise CallError(
                "it refused." if reply.stop == "refusal" else "it ran out of tokens. Raise its max_tokens."
            )
        return None if _END.search(reply.text) else reply.text.strip()
