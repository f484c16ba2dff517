"""Where keys come from, and how they are kept out of records."""

import os
import re
from collections.abc import Iterable, Mapping

from dotenv import load_dotenv

from harness.errors import InputError

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_KEY_SETTING = re.compile(r"(api[_-]?key|authorization)$", re.IGNORECASE)
_SHORTEST_SECRET = 8
_SHORTEST_UNMISTAKABLE = 16
_LONGEST_MESSAGE = 500


def load_env() -> None:
    """Add the current folder's `.env` to the environment. A variable that is already set wins."""
    try:
        load_dotenv(".env", encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(
            f".env could not be read ({type(error).__name__}). Save it as UTF-8, in NAME=VALUE lines."
        ) from None


def key_variable(host: str, port: int) -> str:
    """The variable that holds an endpoint's key."""
    # Each separator is spelt differently, or api-example.com would be sent the key of api.example.com.
    name = host.upper().replace("_", "___").replace("-", "__")
    return f"HARNESS_KEY_{re.sub(r'[^A-Z0-9_]', '_', name)}_{port}"


def without_credentials(text: str) -> str:
    """Drop the user, password and query of every URL in a text."""
    return re.sub(r"(?<=://)(?:\S{1,999}@)?([^\s?]*)(?:\?\S*)?", r"\1", text)


def refuse_keys(definition: object) -> None:
    """Refuse settings that hold a key, since settings are written to the logs."""
    if isinstance(definition, Mapping):
        for name, value in definition.items():
            if value and isinstance(value, str) and _KEY_SETTING.search(str(name)):
                raise InputError(
                    f'The setting "{name}" would be written to the logs. '
                    "Remove it, and put the key in the environment or in .env."
                )
            refuse_keys(value)
    elif isinstance(definition, list):
        for part in definition:
            refuse_keys(part)


def keys_named(pattern: str) -> list[str]:
    """The environment's keys whose variable's name holds a pattern."""
    names = (name for name in os.environ if _SECRET_NAME.search(name) and re.search(pattern, name))
    return [os.environ[name].strip() for name in names]


def hide_echo(reply: str, *keys: str | None) -> str:
    """Take out of a reply the keys that may have been sent for it. A short one could be an honest word."""
    return _masked(reply, filter(None, keys), _SHORTEST_UNMISTAKABLE)


def hide_keys(text: str) -> str:
    """Replace each of the environment's keys that is too long to be an ordinary word."""
    return _masked(text, keys_named(""), _SHORTEST_SECRET)


def _masked(text: str, keys: Iterable[str], shortest: int) -> str:
    """The longest goes first, since one key may hold another."""
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= shortest:
            text = text.replace(key, "[key]")
    return text


def scrub(text: str) -> str:
    """Make an error's text fit for a record: one short line that holds none of the environment's keys."""
    text = hide_keys(text)
    for name, value in os.environ.items():
        if name.startswith("HARNESS_KEY_") and (key := value.strip()):
            # A short key is hidden only as a whole word, so that a key of "x" leaves the message readable.
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", text)
    # Cut last: half a key would no longer be recognised.
    line = " ".join(without_credentials(text[: 10 * _LONGEST_MESSAGE]).split())
    return line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}..."
