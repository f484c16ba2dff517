"""Reading the ids of an item's relevant passages, and of those that a system retrieved."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from harness.records import Item
from harness.scorers.objects import whole_value

_COLUMN = re.compile(
    r"(?:relevant|gold|expected|reference)_?(?:(?:doc|document|passage|chunk|context|source)_?)?ids?"
    r"|(?:relevant|gold)_?(?:doc|document|passage|chunk|context|source)s?|relevant|qrels"
)
_IDS = ("id", "_id", "doc_id", "docid", "document_id", "chunk_id", "passage_id", "source", "url", "title")
_TEXTS = ("text", "content", "page_content")
_GAINS = ("relevance", "grade", "score", "gain")


def relevant_ids(item: Item[Any], column: str | None = None) -> dict[str, float]:
    """Each with its gain, which is above 0. Raises ValueError for what cannot be read."""
    metadata = dict(item.metadata)
    columns = [name for name in metadata if _COLUMN.fullmatch(re.sub(r"[ -]", "_", name.lower()))]
    if not column and len(columns) > 1:
        raise ValueError(
            f"{' and '.join(columns)} could each hold the relevant ids. Write retrieval:column=NAME."
        )
    given: object
    if column == "target":
        given = item.target
    elif column or columns:
        given = metadata.get(column or columns[0])
    else:
        given = whole_value(item.target) if isinstance(item.target, str) else item.target
        given = given if isinstance(given, list | dict) else None
    gains = _gains(_cell(given) if isinstance(given, str) else given)
    return {id: gain for id, gain in gains.items() if id and gain > 0}


def _cell(text: str) -> object:
    if text.lstrip().startswith(("[", "{")) and (value := whole_value(text)) is not None:
        return value
    if is_passage(text):
        return [text]
    is_spaced = all(re.search(r"\d", word) for word in text.split())
    return re.split(r"[,;|\s]" if is_spaced else r"[,;|\n]", text.strip().removeprefix("[").removesuffix("]"))


def _gains(given: object) -> dict[str, float]:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {_text(id): _gain(gain) for id, gain in given.items()}
    gains = {}
    for each in given if isinstance(given, list | tuple | set) else [given]:
        if isinstance(each, bool) or not (names := _names(each)):
            raise ValueError(f'{each!r:.60} is no relevant id. Give a list of ids, or grades as {{"d1": 2}}.')
        fields = each if isinstance(each, Mapping) else {}
        gains[next(iter(names.values()))] = _gain(next((fields[key] for key in _GAINS if key in fields), 1))
    return gains


def _gain(given: Any) -> float:
    try:
        gain = float(given)
    except (TypeError, ValueError):
        gain = math.nan
    if not math.isfinite(gain):
        raise ValueError(f'{given!r:.60} is no grade of relevance. Give numbers, as in {{"d1": 2, "d2": 1}}.')
    return gain


def _text(id: object) -> str:
    """A spreadsheet's 7.0 is the id 7."""
    return str(int(id)) if isinstance(id, float) and id.is_integer() else str(id).strip()


def _names(passage: object, keys: Sequence[str] = (*_IDS, *_TEXTS)) -> dict[str, str]:
    """All that could identify a passage, by field, the likeliest first. A pair is (id, score)."""
    if isinstance(passage, list | tuple) and passage:
        return _names(passage[0], keys)
    if not isinstance(passage, Mapping):
        return {"": _text(passage)} if isinstance(passage, str | int | float) else {}
    inner = passage.get("metadata")
    fields = (
        {**passage, **{k: v for k, v in inner.items() if passage.get(k) is None}}
        if isinstance(inner, Mapping)
        else passage
    )
    return {key: _text(fields[key]) for key in keys if isinstance(fields.get(key), str | int | float)}


def retrieved_ids(context: Sequence[object], relevant: Mapping[str, float], field: str | None) -> list[str]:
    """In order, each once. Raises ValueError if they could never be among the relevant ones."""
    passages = [_names(passage, [field]) if field else _names(passage) for passage in context]
    if not all(passages):
        raise ValueError(
            f'a retrieved passage has no "{field or "id"}". Give each one, or name its field with retrieval:id=FIELD.'
        )
    # A chunk may be relevant by its document's name. Two fields that are both numbered could agree by chance.
    hits = (
        key
        for names in passages
        for place, (key, name) in enumerate(names.items())
        if name in relevant and not (place and name.isdigit())
    )
    key = next(hits, "")
    ids = list(dict.fromkeys(names.get(key) or next(iter(names.values())) for names in passages))
    if ids and relevant.keys().isdisjoint(ids) and _are_unlike(ids, list(relevant)):
        raise ValueError(
            f"the context holds {ids[0]!r:.40}, which could never be a relevant id "
            f"such as {next(iter(relevant))!r:.40}. "
            'Return each passage as {"id": ..., "text": ...}.'
        )
    return ids


def is_passage(text: str) -> bool:
    words = len(text.split())
    return (
        words >= 10
        or len(text) > 200
        or text.endswith("。")
        or (words > 2 and text.endswith((".", "!", "?")))
    )


def _are_unlike(ids: Sequence[str], relevant: Sequence[str]) -> bool:
    if all(map(is_passage, ids)) and not any(map(is_passage, relevant)):
        return True
    are_codes = all(re.fullmatch(r"\S*[\d_/#]\S*", id) for id in relevant)
    return are_codes and all(" " in id for id in ids)


def near_miss(ids: Sequence[str], relevant: Mapping[str, float]) -> tuple[str, str] | None:
    """A retrieved id that may be a relevant one in another form, as "doc-7" is to "7", or "a.md#2" to "a.md"."""

    def pieces(id: str) -> str:
        return " " + " ".join(re.findall(r"\d+|[^\W\d_]+", id.casefold())) + " "

    wanted = {id: pieces(id) for id in relevant}
    for id, own in ((id, pieces(id)) for id in ids if id not in relevant):
        for other, theirs in wanted.items():
            short, long = sorted((own, theirs), key=len)
            are_titles = " " in id + other and not is_passage(id) and own != theirs
            if short.strip() and short in long and not are_titles:
                return id, other
    return None
