"""The task of speed.py in each peer's own terms: python speed_peers.py PEER ITEMS URL CONCURRENCY

Each prints its accuracy last. A peer is imported only when it is named, as they may not share an interpreter.
"""

import json
import sys
from pathlib import Path


def rows(items):
    return [json.loads(line) for line in Path(items).read_text().splitlines()]


def with_inspect(items, url, concurrency):
    import inspect_ai
    from inspect_ai.dataset import json_dataset
    from inspect_ai.scorer import match

    task = inspect_ai.Task(dataset=json_dataset(str(Path(items).resolve())), scorer=match(numeric=True))
    (log,) = inspect_ai.eval(
        task, model="openai-api/bench/a", model_base_url=url, max_connections=concurrency, display="none"
    )
    return log.results.scores[0].metrics["accuracy"].value


def with_pydantic_evals(items, url, concurrency):
    """It has no client of its own. This is OpenAI's, which is lighter than a pydantic-ai agent."""
    from openai import AsyncOpenAI
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected

    client = AsyncOpenAI(base_url=url, api_key="unused")

    async def answer(question):
        messages = [{"role": "user", "content": question}]
        completion = await client.chat.completions.create(model="a", messages=messages)
        return completion.choices[0].message.content.split()[-1]

    cases = [Case(name=row["id"], inputs=row["input"], expected_output=row["target"]) for row in rows(items)]
    dataset = Dataset(name="sums", cases=cases, evaluators=[EqualsExpected()])
    return dataset.evaluate_sync(answer, max_concurrency=concurrency, progress=False).averages().assertions


def with_lm_eval(items, url, concurrency):
    """With no cache and no file of samples, which spares it work that the harness does."""
    import lm_eval
    from lm_eval.tasks import TaskManager

    last_number = [{"function": "regex", "regex_pattern": r"(\d+)$"}, {"function": "take_first"}]
    task = {
        "task": "sums",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": items}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "input",
        "doc_to_target": "target",
        "generation_kwargs": {"until": []},
        "filter_list": [{"name": "last", "filter": last_number}],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    results = lm_eval.simple_evaluate(
        model="local-chat-completions",
        model_args={"model": "a", "base_url": f"{url}/chat/completions", "num_concurrent": concurrency},
        tasks=[task],
        task_manager=TaskManager(include_defaults=False),
        apply_chat_template=True,
    )
    return results["results"]["sums"]["exact_match,last"]


def with_aiohttp(items, url, concurrency):
    """No harness at all: the least that any tool with this HTTP client can take."""
    import asyncio

    import aiohttp

    pending, right = iter(rows(items)), []

    async def work(session):
        for row in pending:
            body = {"model": "a", "messages": [{"role": "user", "content": row["input"]}]}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                text = (await response.json())["choices"][0]["message"]["content"]
            right.append(text.rpartition(" ")[2] == row["target"])

    async def main():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(work(session) for _ in range(concurrency)))

    asyncio.run(main())
    return sum(right) / len(right)


PEERS = {
    "inspect_ai": with_inspect,
    "pydantic_evals": with_pydantic_evals,
    "lm_eval": with_lm_eval,
    "aiohttp": with_aiohttp,
}

if __name__ == "__main__":
    peer, items, url, concurrency = sys.argv[1:]
    print(PEERS[peer](items, url, int(concurrency)))
