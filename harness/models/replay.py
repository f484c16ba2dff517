"""Replies that were recorded elsewhere: `replay:FILE`."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.errors import CallError, InputError
from harness.models.base import Model, Reply, Request
from harness.models.replies import build_reply
from harness.records import Item, Message, Source, ToolCall
from harness.store.tables import ReplyRow, TableOptions, read_replies, table_name


class ReplayModel(Model):
    billed = False
    recorded = True

    def __init__(self, path: Path, options: TableOptions) -> None:
        self._path = path
        self._by_id: dict[str, list[ReplyRow]] = {}
        self._by_question: dict[str, list[ReplyRow]] = {}
        content = hashlib.sha256()
        for row in read_replies(path, options):
            more = filter(None, [row.returned, row.turns[1:]])
            content.update(json.dumps([row.id, row.input, row.output, *more]).encode())
            if row.id is not None:
                self._by_id.setdefault(row.id, []).append(row)
            for question in filter(None, (row.input, row.asked)):
                self._by_question.setdefault(_plain(question), []).append(row)
        name = table_name(path)
        self.source = Source(name=name, definition={"replay": content.hexdigest()[:16]}, models=[name])

    def check(self, items: Sequence[Item[Any]]) -> None:
        self._refuse_shared_questions(items)
        for item in items:
            for row in self._by_id.get(item.id, ()):
                if row.input and not _same_question(row.input, item):
                    raise InputError(
                        f'{row.place}: id "{item.id}" has another question in the task, so this reply may '
                        "belong to another item. Remove the id column to match by question, or the input "
                        "column to match by id alone."
                    )
        if items and not any(map(self._rows, items)):
            found = f'; the file has "{next(iter(self._by_id))}"' if self._by_id else ""
            raise InputError(
                f'{self._path} shares no item with the task (the task has "{items[0].id}"{found}). '
                "Give the replies the task's ids, or an input column that holds its questions. Name such a column "
                "with --column id=NAME or --column input=NAME."
            )

    def _refuse_shared_questions(self, items: Sequence[Item[Any]]) -> None:
        """A question such as "Which is true?" does not say which item a reply is for."""
        matched = {
            _plain(item.question): item for item in items if item.id not in self._by_id and self._rows(item)
        }
        for item in items if matched else ():
            other = matched.get(_plain(item.question), item)
            if (other.choices, other.targets, other.test) != (item.choices, item.targets, item.test):
                raise InputError(
                    f'{self._rows(other)[0].place}: the items "{item.id}" and "{other.id}" both have this question, '
                    "with other choices or targets, so the reply may belong to either. Give both tables an id column."
                )

    def samples(self, item: Item[Any]) -> int:
        return len(self._rows(item))

    async def generate(self, request: Request) -> Reply:
        rows = self._rows(request.item)
        if request.sample >= len(rows):
            held = f"only {len(rows)} of the replies" if rows else "no reply"
            raise CallError(f'{self._path.name} has {held} for item "{request.item.id}"')
        row = rows[request.sample]
        if row.output is None:
            raise CallError(f"{row.place}: the reply is missing")
        item, text, returned = request.item, row.output, dict(row.returned)
        if item.turns and row.turns:
            if len(row.turns) != len(item.turns) + 1:
                raise CallError(f"{row.place}: has {len(row.turns)} replies for {len(item.turns) + 1} turns")
            text, returned["trace"] = row.turns[-1], _interleaved(item, row.turns)
        reply = build_reply(text, tool_calls=[ToolCall(**call) for call in returned.pop("tool_calls", ())])
        return Reply(**dict(reply) | returned) if returned else reply

    def _rows(self, item: Item[Any]) -> list[ReplyRow]:
        return self._by_id.get(item.id) or self._by_question.get(_plain(item.question), [])


def _interleaved(item: Item[Any], replies: Sequence[str]) -> list[Message]:
    trace = [message for message in item.chat if message.role != "system"]
    for reply, turn in zip(replies, [*(item.turns or ()), None], strict=True):
        trace.append(Message(role="assistant", content=build_reply(reply).text))
        trace += [Message(role="user", content=turn)] if turn else []
    return trace


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _same_question(recorded: str, item: Item[Any]) -> bool:
    """A recorded input may be the whole prompt, or only the last turn of a chat."""
    asked = item.input if isinstance(item.input, str) else item.input[-1].words
    return _plain(asked) in _plain(recorded) or _plain(recorded) in _plain(item.question)
