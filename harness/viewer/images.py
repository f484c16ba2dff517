"""An item's images, as far as a page may show them."""

import re
from collections.abc import Iterable

from harness.records import Message

_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")


def images(messages: Iterable[Message]) -> list[dict[str, str]]:
    """Each has a "source" if the log holds the picture. Any other is only named, since nothing is fetched."""
    urls = (image.image_url.url for message in messages for image in message.images)
    return [
        {"source": url} if _PICTURE.fullmatch(url) else {"name": f"Not loaded: {url[:300]}"} for url in urls
    ]
