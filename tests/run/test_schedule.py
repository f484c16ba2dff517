import asyncio

from harness import Item
from harness.runner.schedule import schedule


def test_items_are_reported_in_dispatch_order_and_those_in_flight_finish_after_a_stop():
    completed, reported = [], []

    async def complete(item):
        for _ in range([10, 20, 5, 30, 1][int(item.id)]):
            await asyncio.sleep(0)
        completed.append(item.id)

    def finished(id):
        reported.append(id)
        return True

    asyncio.run(schedule([Item(id=str(n), input="x") for n in range(5)], complete, 3, finished))
    assert completed == ["2", "0", "1", "3"]
    assert reported == ["0", "1", "2", "3"]
