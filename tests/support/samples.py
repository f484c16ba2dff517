"""What a run's log holds."""

import base64
import struct
import zlib
from pathlib import Path

from harness.store.runs import Run


def samples(result, run=0):
    """The first sample of each item, from the result of `harness.run` or its JSON."""
    log = Run.open(Path(result["runs"][run]["log"] if isinstance(result, dict) else result.runs[run].log))
    return [log.sample(id, 0) for id in log.items]


def png(path, width=3):
    """Write a black image of one row, and give its content in base64."""
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0),
        b"IDAT": zlib.compress(bytes(1 + width)),
        b"IEND": b"",
    }
    content = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    return base64.b64encode(content).decode()
