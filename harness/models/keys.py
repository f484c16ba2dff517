"""Where keys come from, and how they are kept out of records."""

import os
import re

from dotenv import load_dotenv

from harness.errors import InputError

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8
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


def scrub(text: str) -> str:
    """Make an error's text fit for a record: one short line that holds none of the environment's keys."""
    secrets = [
        value.strip()
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name) and (len(value) >= _SHORTEST_SECRET or name.startswith("HARNESS_KEY_"))
    ]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A short key is hidden only as a whole word, so that a key of "x" leaves the message readable.
        pattern = (
            re.escape(secret) if len(secret) >= _SHORTEST_SECRET else rf"(?<!\w){re.escape(secret)}(?!\w)"
        )
        text = re.sub(pattern, "[key]", text)
    # Cut last: half a key would no longer be recognised.
    line = " ".join(without_credentials(text[: 10 * _LONGEST_MESSAGE]).split())
    return line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}..."
