"""An item's images, read into its input so that their content is part of the question."""

import base64
import binascii
import re
from collections.abc import Sequence
from pathlib import Path

from harness.errors import InputError
from harness.records import ImageAddress, ImagePart, Message, TextPart

LARGEST_IMAGE = 20 * 2**20
"""In bytes. The services take no more."""

_KINDS = {
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


def is_address(image: str) -> bool:
    """Whether it is a web address or a data: URL, and so no path."""
    return image.startswith(("data:", "http://", "https://"))


def with_images(asked: str | list[Message], images: Sequence[str], folder: Path = Path()) -> list[Message]:
    """An input with these images in its last user turn. Paths start from `folder`."""
    chat = [Message(role="user", content=asked)] if isinstance(asked, str) else list(asked)
    last = max((index for index, message in enumerate(chat) if message.role == "user"), default=None)
    if last is None:
        raise InputError("the chat has no user turn to hold the image. Add one.")
    content = chat[last].content
    parts = [TextPart(text=content)] if isinstance(content, str) else content
    added = [ImagePart(image_url=ImageAddress(url=_url(image.strip(), folder))) for image in images]
    chat[last] = Message(role="user", content=[*parts, *added])
    return chat


def _url(image: str, folder: Path) -> str:
    """A web address is left for the service to fetch."""
    if image.startswith("data:"):
        name, content = "the image's data: URL", _decoded(image)
    elif is_address(image):
        return image
    else:
        path = folder / Path(image).expanduser() if image.startswith("~/") else folder / image
        name = f"the image {str(path)[:200]!r}"
        content = _read(path, name)
    if len(content) > LARGEST_IMAGE:
        raise InputError(f"{name} is larger than {LARGEST_IMAGE // 2**20} MB. Scale it down.")
    kind = next((kind for kind, start in _KINDS.items() if start.match(content)), None)
    if kind is None:
        raise InputError(f"{name} is not a PNG, JPEG, GIF or WebP image. Convert it to one of those.")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _decoded(url: str) -> bytes:
    try:
        return base64.b64decode(url.partition(";base64,")[2])
    except (binascii.Error, ValueError):
        return b""


def _read(path: Path, name: str) -> bytes:
    try:
        if not path.is_file():
            raise InputError(f"{name} is missing. Correct its path.")
        with path.open("rb") as file:
            return file.read(LARGEST_IMAGE + 1)
    except OSError as error:
        raise InputError(f"{name} cannot be read ({error.strerror}). Correct its path.") from None
