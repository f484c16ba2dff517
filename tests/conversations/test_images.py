"""An item's images, from its table to the model, the judge and the viewer."""

# A test names the fixture that is imported for it.
# ruff: noqa: F811

import json
from pathlib import Path

import pytest

import harness as api
from tests.support.browser import browser, page, viewer  # noqa: F401
from tests.support.cli import harness, harness_json, refusal, table
from tests.support.rating import sit
from tests.support.samples import png, samples


def pictures(*images, target="black"):
    rows = (
        {"id": f"p{n}", "input": "Which colour?", "image": each, "target": target}
        for n, each in enumerate(images)
    )
    return table("data/t.jsonl", rows)


def test_an_image_beside_the_table_reaches_the_model(server, route):
    server.answer = lambda request: "black"
    content = png("data/a.png")
    result = harness("run", pictures("a.png"), "-m", route, "--prompt", "Look. {{ input }}")
    assert content in json.dumps(server.requests[0].body)
    assert (server.requests[0].prompt, "Not shown" in result.stderr) == ("Look. Which colour?", False)


def test_only_an_edited_image_is_asked_again(server):
    png("data/a.png"), png("data/b.png", 4)
    api.run(pictures("a.png", "b.png"), server.model)
    edited = png("data/b.png", 5)
    api.run("data/t.jsonl", server.model)
    assert [edited in json.dumps(request.body) for request in server.requests] == [False, False, True]


def test_a_function_gets_the_images_of_a_task_in_yaml_or_python():
    url, address = f"data:image/png;base64,{png('tasks/a.png')}", "http://127.0.0.1:9/b.png"
    Path("tasks/t.yaml").write_text(
        json.dumps({"items": [{"input": "Q?", "target": "x", "image": ["a.png", url, address]}]})
    )
    written = api.Task(items=[api.Item(input="Q?", target="x", image=[Path("tasks/a.png"), url, address])])
    for task in ("t", written):
        (sample,) = samples(api.run(task, lambda prompt, images: {"prompt": prompt, "images": images}))
        assert sample.data == {"prompt": "Q?", "images": [url, url, address]}


def test_the_judge_sees_the_image(server):
    server.answer = lambda request: "Grade: 5"
    content = png("data/a.png")
    api.run(pictures("a.png", target=None), "mock", judge=server.model)
    assert content in json.dumps(server.requests[0].body)


@pytest.mark.parametrize(
    ("image", "fault"),
    [
        ("none.png", "missing"),
        ("text.png", "not a PNG"),
        ("huge.png", "larger"),
        ("data:image/png;base64,AAAA", "not a PNG"),
    ],
)
def test_a_bad_image_is_refused_by_its_row_before_any_call(server, image, fault):
    png("data/a.png"), png("data/huge.png")
    Path("data/text.png").write_text("<svg/>")
    with Path("data/huge.png").open("ab") as file:
        file.truncate(21 * 2**20)
    message = refusal("run", pictures("a.png", image), "-m", server.model)
    assert ("t.jsonl, line 2" in message, fault in message, server.requests) == (True, True, [])
    harness("run", "data/t.jsonl", "-m", server.model, "--column", "image=")


def test_the_viewer_shows_images_and_turns_and_loads_nothing_from_elsewhere(page, server):
    png("data/a.png", 7)
    elsewhere = f"{server.root}/b.png"
    page.on(
        "request", lambda request: server.requests.append(request.url) if request.url == elsewhere else None
    )
    row = {"turns": ["Which colour?", "<b>Sure?</b>"], "image": ["a.png", elsewhere]}
    data = table("data/t.jsonl", [row | {"id": f"p{n}"} for n in range(3)])
    entry = harness_json("run", data, "-m", "mock", "-m", "mock:seed=1", "--judge", "mock")["comparison"][
        "entry"
    ]
    with viewer() as address:
        for path in ("items/1", "label"):
            page.goto(f"{address}/entries/{entry[:12]}/{path}")
            if path == "label":
                sit(page, page.url)
            image = page.wait_for_selector("img.asked")
            assert image.evaluate("async image => (await image.decode(), image.naturalWidth)") == 7
            text = page.inner_text("main")
            assert (text.count("<b>Sure?</b>") >= 2, elsewhere in text) == (True, True)
    assert not server.requests
