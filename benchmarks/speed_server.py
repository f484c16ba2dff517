"""A simulated chat endpoint that costs far less than any client. It prints its port, then serves.

POST /MILLISECONDS/v1/chat/completions replies after that delay. GET / reports the calls since the last GET.
"""

import asyncio
import json
import re
import time
import zlib

PROSE = "Take the first number, then count on by the second, and check the sum once more. " * 12
SUM = re.compile(r"(\d+) \+ (\d+)")
LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


def complete(body):
    """About 1 kB that ends in the sum, rightly four times in five. The model "judge" picks a side."""
    request, chance = json.loads(body), zlib.crc32(body)
    if request["model"] == "judge":
        text = f"{PROSE}[[{'AB'[chance % 2]}]]"
    else:
        first, second = SUM.search(str(request["messages"])).groups()
        text = f"{PROSE[chance % 97 :]}The answer is {int(first) + int(second) + (chance % 5 == 0)}"
    return {
        "id": f"chatcmpl-{chance}",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 220, "total_tokens": 250},
    }


class Tally:
    def __init__(self):
        self.calls, self.first, self.last = 0, 0.0, 0.0

    def take(self):
        """The calls answered, and the seconds from the first request to the last reply."""
        report = {"calls": self.calls, "seconds": self.last - self.first}
        self.__init__()
        return report


class Connection(asyncio.Protocol):
    def __init__(self, tally):
        self.tally, self.received = tally, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        head, blank, body = self.received.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if not blank or (length and len(body) < int(length[1])):
            return
        self.received = b""
        if head.startswith(b"GET"):
            self.send(self.tally.take())
            return
        self.tally.first = self.tally.first or time.monotonic()
        asyncio.get_running_loop().call_later(int(head.split(b"/")[1]) / 1000, self.reply, body)

    def reply(self, body):
        self.send(complete(body))
        self.tally.calls += 1
        self.tally.last = time.monotonic()

    def send(self, document):
        body = json.dumps(document).encode()
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
        self.transport.write(head + body)


async def main():
    tally = Tally()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(tally), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
