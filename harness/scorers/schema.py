"""Grade a reply by whether it is JSON that fits a JSON Schema."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from harness.errors import CallError, InputError
from harness.records import Item
from harness.scorers.base import Grade, scorer
from harness.scorers.objects import find_json
from harness.scorers.patterns import last_match
from harness.scorers.text import excerpt

_MOST_ERRORS = 100


def _contents(schema: str) -> str:
    """Read the file as the option is parsed, so that an edit to it changes the run's id."""
    try:
        return schema if schema.lstrip().startswith("{") else Path(schema).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"{error.strerror}; give the path of a JSON Schema file") from None


def _check(item: Item, *, schema: str) -> None:
    if not schema and not item.targets:
        raise InputError("there is no schema. Write json_schema:FILE, or make the item's target a schema.")
    for each in [schema] if schema else item.targets:
        _validator(each)


@scorer(check=_check)
def json_schema(item: Item, output: str, *, schema: Annotated[str, AfterValidator(_contents)] = "") -> Grade:
    """The reply's JSON fits `schema`, a file. Without one, each target is a schema."""
    from jsonschema.exceptions import best_match

    if not (found := find_json(output)):
        return Grade(0.0, explanation="The reply holds no valid JSON.")
    text, value = found[0]
    try:
        errors = [
            best_match(islice(_validator(s).iter_errors(value), _MOST_ERRORS))
            for s in ([schema] if schema else item.targets)
        ]
    except RecursionError:
        raise CallError("the reply or the schema is nested too deeply to check.") from None
    if all(errors):
        return Grade(0.0, excerpt(text), excerpt(f"{errors[0].json_path}: {errors[0].message}"))
    return Grade(1.0, excerpt(text))


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import specification_with

    try:
        schema = json.loads(text)
        if not isinstance(schema, dict):
            raise ValueError("it is not an object")
        draft = validators.validator_for(schema, default=Draft202012Validator)
        draft.check_schema(schema)
        if not schema.keys() & draft.VALIDATORS.keys() and schema:
            raise ValueError("it has no keyword such as type or properties, so every reply would pass")
        # Left in, a reference to the root would switch back to the stock validator.
        schema.pop("$schema", None)
        root = specification_with(draft.META_SCHEMA["$schema"]).create_resource(schema)
        _resolve_all(root, Registry().resolver_with_root(root))
    except Unresolvable as error:
        raise InputError(
            f'$ref "{error.ref}" is not in the schema. Copy it in: nothing is fetched.'
        ) from None
    except (ValueError, SchemaError, RecursionError) as error:
        reason = excerpt(getattr(error, "message", str(error)))
        raise InputError(f"not a JSON Schema: {reason}. Correct the schema.") from None
    timed = {"pattern": _pattern, "patternProperties": _by_pattern, "additionalProperties": _additional}
    # An empty registry has no way to retrieve anything; the default one fetches remote references.
    return validators.extend(draft, timed)(schema, registry=Registry())  # type: ignore[no-untyped-call]


def _resolve_all(resource: Any, resolver: Any) -> None:
    if isinstance(resource.contents, dict):
        for key in resource.contents.keys() & {"$ref", "$dynamicRef"}:
            resolver.lookup(resource.contents[key])
        for part in resource.subresources():
            _resolve_all(part, resolver.in_subresource(part))


# The three keywords that run a schema's patterns, under the time limit.


def _pattern(validator: Any, pattern: str, value: object, schema: object) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(value, str) and not last_match(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _by_pattern(
    validator: Any, patterns: dict[str, Any], value: object, schema: object
) -> Iterator[Exception]:
    for key, member in value.items() if isinstance(value, dict) else ():
        for pattern, rule in patterns.items():
            if last_match(pattern, key):
                yield from validator.descend(member, rule, path=key)


def _additional(validator: Any, rule: object, value: object, schema: dict[str, Any]) -> Iterator[Exception]:
    from jsonschema import ValidationError

    patterns = schema.get("patternProperties", ())
    for key, member in value.items() if isinstance(value, dict) else ():
        if key in schema.get("properties", ()) or any(last_match(pattern, key) for pattern in patterns):
            continue
        if rule is False:
            yield ValidationError(f"the property {key!r} is not allowed")
        else:
            yield from validator.descend(member, rule, path=key)
