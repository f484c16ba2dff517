"""Asking a live judge again, on padded and on plain-text copies."""

import re

import pytest

from tests.support.cli import essays, harness, harness_json, table
from tests.support.endpoint import Endpoint
from tests.support.verdicts import compared, outcome, said

SIZE = 100
FORMS = {
    "plain": "{} on topic {}.",
    "marked": "# {} on topic {}.",
    "long": "{} on topic {}. Here is some more detail, and then a good deal more of it.",
}
TASTES = {
    "fair": lambda text: "Good" in text,
    "markdown": lambda text: text.startswith("#"),
    "length": len,
    "plain text": lambda text: not text.startswith("#"),
}


def service(request):
    """A system is named FORM-QUALITY, and a judge by its taste."""
    if request.model.replace("-", " ") not in TASTES:
        form, quality = request.model.split("-")
        return FORMS[form].format(quality, re.search(r"\d+", request.prompt)[0])
    taste = TASTES[request.model.replace("-", " ")]
    first, *second = (
        text.strip() for text in re.findall(r"<answer(?:_.)?>(.*?)</answer", request.prompt, re.S)[-2:]
    )
    if "[[PASS]]" in request.prompt:
        text = second[0] if second else first
        return "[[PASS]]" if taste(text) > (40 if taste is len else 0) else "[[FAIL]]"
    return {1: "[[A]]", 0: "[[TIE]]", -1: "[[B]]"}[
        (taste(first) > taste(*second)) - (taste(first) < taste(*second))
    ]


@pytest.fixture
def server():
    with Endpoint(service) as endpoint:
        yield endpoint


def command(server, judge, *models):
    systems = (part for model in models for part in ("-m", f"{model}@{server.url}"))
    return "run", essays(SIZE), *systems, "--judge", f"{judge}@{server.url}"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pairwise", "rubric"])
@pytest.mark.parametrize(
    ("judge", "models", "expected"),
    [
        ("markdown", ("plain-Poor", "marked-Poor"), ("withheld", "formatting")),
        ("markdown", ("marked-Poor", "plain-Poor"), ("withheld", "formatting")),
        ("plain-text", ("marked-Poor", "plain-Poor"), ("withheld", "formatting")),
        ("fair", ("plain-Poor", "marked-Good"), ("better", "significant")),
        ("length", ("plain-Poor", "long-Poor"), ("withheld", "length")),
        ("length", ("long-Poor", "plain-Poor"), ("withheld", "length")),
        ("fair", ("long-Good", "plain-Poor"), ("worse", "significant")),
    ],
)
def test_a_lead_stands_only_if_the_judge_keeps_to_it_without_the_feature(
    server, kind, judge, models, expected
):
    result = harness_json(*command(server, judge, *models), "--scorer", kind)["comparison"]
    assert outcome(result) == expected
    # A plain case is settled at the first or the second look.
    assert len(server.requests) <= 4 * SIZE + 2 * 40
    asked = len(server.requests)
    assert outcome(compared(result["baseline"]["run"], result["candidate"]["run"])) == expected
    assert outcome(harness_json(*command(server, judge, *models), "--scorer", kind)["comparison"]) == expected
    assert len(server.requests) == asked


@pytest.mark.slow
def test_the_dry_run_counts_rejudging_and_the_budget_binds_it(server):
    def planned():
        plan = harness_json(*run, "--dry-run")["dry_run"]
        return sum(each["calls"] for each in (*plan["systems"], *plan["judges"]))

    run = command(server, "markdown", "plain-Poor", "marked-Poor")
    assert planned() == 4 * SIZE + 2 * 2 * SIZE
    harness(*run, "--max-calls", 4 * SIZE + 10, status=3)
    assert len(server.requests) == 4 * SIZE + 10
    runs = sorted(harness_json("list")["runs"], key=lambda run: run["name"], reverse=True)
    unfinished = compared(*(run["id"] for run in runs))
    assert (*outcome(unfinished), unfinished["remedy"]["action"]) == ("withheld", "formatting", "retry")
    # The replies are now known to be alike in length.
    assert planned() == 2 * SIZE
    assert "In plain text, it wins 50.0%" in said(*run)
    assert (len(server.requests), planned()) == (4 * SIZE + 2 * 40, 0)


@pytest.mark.slow
def test_a_feature_that_is_only_reported_costs_no_call(server):
    run = *command(server, "markdown", "plain-Poor", "marked-Poor"), "--formatting", "report"
    assert harness_json(*run)["comparison"]["verdict"] == "better"
    assert len(server.requests) == 4 * SIZE


@pytest.mark.slow
def test_a_task_may_say_that_length_is_quality(server, project):
    (project / "task.yaml").write_text(f"items: {essays(SIZE)}\nlength: report\n")
    _, _, *rest = command(server, "length", "plain-Poor", "long-Poor")
    assert harness_json("run", "task.yaml", *rest)["comparison"]["verdict"] == "better"
    assert (
        harness_json("run", "task.yaml", *rest, "--length", "control")["comparison"]["verdict"] == "withheld"
    )


@pytest.mark.slow
def test_a_failed_rejudging_confirms_nothing_and_is_tried_again(server):
    def fails_on_plain_copies(request):
        return "No idea." if request.model == "fair" and "# Good" not in request.prompt else service(request)

    run = command(server, "fair", "plain-Poor", "marked-Good")
    server.answer = fails_on_plain_copies
    result = harness_json(*run, status=3)["comparison"]
    assert outcome(result) == ("withheld", "formatting")
    assert "failed judgments went against it" in result["reasons"][0]["message"]
    server.answer = service
    assert harness_json(*run)["comparison"]["verdict"] == "better"


def test_the_padding_probe_does_not_clear_a_judge_that_is_seen_to_like_detail(project):
    (project / "detail.py").write_text(
        "import harness\n@harness.judge\ndef detail(item, a, b):\n"
        "    more = ('eight' in a) - ('eight' in b)\n"
        "    return 0.5 if not more else float(more > 0)\n"
    )
    short, long = "one {}", "one two three four five six seven eight {}"
    sides = [(short, long)] * 115 + [(long, short)] * 5
    rows = (
        {"id": n, "input": f"Q{n}", "output_a": a.format(n), "output_b": b.format(n)}
        for n, (a, b) in enumerate(sides)
    )
    result = compared("--pairs", table("pairs.csv", rows), "--judge", "detail.py")
    assert (*outcome(result), result["length"]["rejudged"]) == ("withheld", "length", None)


@pytest.mark.slow
def test_a_leaderboard_asks_again_too(server):
    models = "plain-Poor", "marked-Poor", "marked-Good"
    ranks = {
        judge: [row["rank"] for row in harness_json(*command(server, judge, *models))["leaderboard"]]
        for judge in ("fair", "markdown")
    }
    assert ranks == {"fair": [[1, 1], [2, 3], [2, 3]], "markdown": [[1, 3]] * 3}


@pytest.mark.slow
def test_a_lead_that_another_check_has_stopped_is_not_judged_again(server):
    server.answer = lambda request: (
        "# Good, whatever." if request.model.endswith("Good") else service(request)
    )
    result = harness_json(*command(server, "fair", "plain-Poor", "marked-Good"))["comparison"]
    assert (*outcome(result), len(server.requests)) == ("withheld", "repeated", 4 * SIZE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("candidate", "judge"),
    [
        pytest.param("length=4,style=1", "length=0.05,style=0.1", id="both are judged again"),
        pytest.param("length=1.5,style=1", "length=0.2,style=0.15", id="one is mirrored"),
        pytest.param("length=1.5,style=0.5", "length=0.15,style=0.15", id="both are mirrored"),
    ],
)
def test_two_biases_do_not_cover_for_each_other(candidate, judge):
    def verdict(quality):
        models = "-m", "mock:seed=1,quality=0.4", "-m", f"mock:seed=11,quality={quality},{candidate}"
        return harness_json("run", essays(300), *models, "--judge", f"mock:{judge},noise=0.1")["comparison"]

    equal = verdict(0.4)
    assert outcome(equal) == ("withheld", "formatting")
    assert "Without either" in equal["reasons"][0]["message"]
    assert verdict(0.65)["verdict"] == "better"


def test_a_lead_that_fails_at_equal_length_does_not_ask_for_plain_copies_for_ever():
    models = "-m", "mock:seed=3,quality=0.4", "-m", "mock:seed=13,quality=0.4,length=2,style=1"
    result = harness_json("run", essays(150), *models, "--judge", "mock:length=0.3,noise=0.1")["comparison"]
    assert (*outcome(result), result["remedy"]["action"]) == ("withheld", "length", "label")
