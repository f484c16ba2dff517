"""Recall, precision, MRR and nDCG of a system's context."""

import random

import pytest
import pytrec_eval
from sklearn.metrics import ndcg_score

import harness as api
from harness.errors import CallError, InputError
from harness.scorers import load_scorer
from harness.tasks.grading import Grading
from tests.support.cli import refusal, table
from tests.support.endpoint import Endpoint

FOUR = ["recall", "precision", "mrr", "ndcg"]


def grades(context, spec="retrieval", target=None, **metadata):
    item = api.Item(input="Q", target=target, metadata=metadata)
    return load_scorer(spec).function(item, "", api.Sample(item="q", output="", context=context))


def figures(*arguments, **named):
    return {name: grade.value for name, grade in grades(*arguments, **named).items()}


@pytest.mark.slow
@pytest.mark.parametrize("k", [None, 1, 3, 10])
def test_figures_equal_trec_evals(k):
    draw, pool = random.Random(k), [f"d{n}" for n in range(12)]
    cut = ["set_recall", "set_P", "ndcg"] if k is None else [f"recall_{k}", f"P_{k}", f"ndcg_cut_{k}"]
    for _ in range(100):
        relevant = {id: draw.choice([0, 1, 1, 2, 3]) for id in draw.sample(pool, draw.randint(1, 6))} | {
            "d0": 1
        }
        context = draw.choices(pool, k=draw.randint(0, 9))
        # trec_eval takes a score for each document, and has no cut-off for the reciprocal rank.
        scores = {id: -float(context.index(id)) for id in context}
        top = dict(sorted(scores.items(), key=lambda each: -each[1])[:k])
        whole = pytrec_eval.RelevanceEvaluator({"q": relevant}, set(cut)).evaluate({"q": scores})["q"]
        first = pytrec_eval.RelevanceEvaluator({"q": relevant}, {"recip_rank"}).evaluate({"q": top})["q"]
        wanted = dict(zip(["recall", "precision", "ndcg"], map(whole.get, cut), strict=True))
        spec = f"retrieval:k={k}" if k else "retrieval"
        assert figures(context, spec, relevant=relevant) == pytest.approx(
            wanted | {"mrr": first["recip_rank"]}
        )


@pytest.mark.slow
def test_ndcg_equals_scikit_learns():
    draw = random.Random(0)
    for _ in range(50):
        gains, ranking = [1, *draw.choices(range(4), k=7)], draw.sample(range(8), 8)
        wanted = ndcg_score([gains], [[-ranking.index(n) for n in range(8)]], k=5)
        assert figures(ranking, "retrieval:5", qrels=dict(enumerate(gains)))["ndcg"] == pytest.approx(wanted)


@pytest.mark.parametrize(
    "given",
    [
        {"relevant": ["d1", "d2"]},
        {"relevant_ids": '["d1", "d2"]'},
        {"Relevant Docs": "['d1', 'd2']"},
        {"relevant_doc_ids": "d1, d2"},
        {"gold_ids": "d1|d2"},
        {"relevant": "d1; d2"},
        {"relevant": "d1 d2"},
        {"relevant": '{"d1": 1, "d2": 1, "d9": 0}'},
        {"relevant": [{"id": "d1"}, {"id": "d2", "relevance": 1}, {"id": "d9", "relevance": 0}]},
        {"target": ["d1", "d2"]},
        {"target": '["d1", "d2"]'},
        {"target": ["Lima", "In Lima"], "relevant": ["d1", "d2"]},
        {"spec": "retrieval:column=wanted", "wanted": "d1,d2", "relevant": "d9"},
    ],
)
def test_relevant_ids_are_read_as_people_write_them(given):
    assert list(figures(["d9", "d2", "d8", "d7"], **given).values())[:3] == [0.5, 0.25, 0.5]


@pytest.mark.parametrize(
    ("context", "relevant"),
    [
        ([{"id": "d9", "text": "No."}, {"id": "d2", "text": "Yes."}], "d2"),
        ([{"page_content": n, "metadata": {"source": n + ".md"}} for n in "ab"], "b.md"),
        ([{"id": "c1", "doc_id": "d9"}, {"id": "c2", "doc_id": "d2"}, {"id": "c3", "doc_id": "d2"}], "d2"),
        ([{"id": 9, "doc_id": 2}, {"id": 2, "doc_id": 5}], 2.0),
        ([["d9", 0.9], ["d2", 0.8]], "d2"),
        (["Oslo is cold.", "Lima, in Peru, is warm."], "Lima, in Peru, is warm."),
        (["Shipping policy", "Refunds"], "Refunds"),
    ],
)
def test_passages_are_known_by_their_id_or_their_text(context, relevant):
    assert list(figures(context, relevant=relevant).values())[:3] == [1, 0.5, 0.5]


@pytest.mark.parametrize(
    "context",
    [["Lima is the capital of Peru."], ["about lima"], [{"text": "Lima is warm."}], [{"body": "d1"}]],
)
def test_a_context_that_could_never_match_is_a_failure(context):
    with pytest.raises(CallError, match="id"):
        grades(context, relevant=["d1"])


@pytest.mark.parametrize(
    ("retrieved", "relevant", "doubtful"),
    [
        ("doc-7", "7", True),
        ("a.md#2", "a.md", True),
        ("D7", "d7", True),
        ("d17", "d1", False),
        ("Paris Hilton", "Paris", False),
    ],
)
def test_a_miss_by_an_id_in_another_form_is_doubtful(retrieved, relevant, doubtful):
    recall = grades([retrieved], relevant=[relevant])["recall"]
    assert (recall.value, recall.doubtful) == (0, doubtful)


ITEMS = [
    api.Item(
        id=f"q{n}", input=f"Question {n}", target="yes", metadata={"relevant": [f"d{n}", "faq"] * (n < 80)}
    )
    for n in range(100)
]


def bot(finds):
    def answer(prompt):
        n = int(prompt.split()[-1])
        return api.Reply(
            text="yes", context=[{"id": id} for id in ["x", "y", "z", "faq", f"d{n}"][: 4 + (n < finds)]]
        )

    return api.System(name=f"finds-{finds}", model=answer)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measures", "names"),
    [
        ({"recall": "retrieval"}, FOUR),
        ({"r": "retrieval"}, FOUR),
        ({"retrieval": "retrieval"}, FOUR),
        ({"recall": "retrieval", "mrr": "retrieval:k=1"}, None),
    ],
)
def test_recall_is_recall_under_any_name_and_items_with_nothing_to_find_are_left_out(measures, names):
    result = api.run(api.Task(items=ITEMS), [bot(80), bot(40)], scorer="exact", measures=measures)
    found = result.comparison.measures
    recall = found["recall"]
    assert (recall.baseline.value, recall.candidate.value, recall.candidate.n, recall.verdict) == (
        1,
        0.75,
        80,
        "worse",
    )
    assert found["mrr"].baseline.value == (0.25 if names else 0)
    known, gives_more = Grading(ITEMS, str, "exact", [], 2, measures).measure_names
    assert (known, gives_more) == (list(found)[: len(known)], False)
    assert not names or known == ["score", *names]
    assert not result.runs[1].notes


def test_as_the_primary_it_refuses_an_item_with_nothing_to_find():
    with pytest.raises(InputError, match="cannot be the primary"):
        api.run(api.Task(items=ITEMS), bot(80), scorer="retrieval")


def test_a_bare_model_and_items_without_ids_are_refused_before_any_call():
    items = table("items.csv", [{"input": "Q", "target": "yes", "relevant": "d1"}])
    with Endpoint(lambda request: "yes") as server:
        flags = "-m", f"bare@{server.url}", "--scorer", "exact", "--measure"
        assert "context=" in refusal("run", items, *flags, "r=retrieval")
        assert "column=NAME" in refusal("run", items, *flags, "r=retrieval:column=other")
    assert not server.requests


def test_a_function_without_context_stops_the_run_and_one_that_sometimes_lacks_it_fails_those_samples():
    asked, task = [], api.Task(items=ITEMS[:80])
    with pytest.raises(InputError, match="returned none"):
        api.run(task, lambda prompt: asked.append(prompt) or "yes", scorer="retrieval", concurrency=1)
    assert len(asked) == 1

    def patchy(prompt):
        return "yes" if prompt.endswith("9") else api.Reply(text="yes", context=[])

    (run,) = api.run(task, patchy, scorer="retrieval", concurrency=1).runs
    assert (run.failures, run.measures["recall"].value) == ({"error": 8}, 0)


def test_a_judges_grade_of_the_answer_never_replaces_doubtful_figures_of_retrieval():
    items = [
        api.Item(input=f"Q{n}", target="Paris", metadata={"relevant": ["7", "1", "2"]}) for n in range(4)
    ]
    task = api.Task(items=items, scorer="retrieval")
    result = api.run(task, lambda prompt: api.Reply(text="Paris", context=[{"id": "doc-7"}]), recheck="mock")
    [run] = result.runs
    assert ({name: each.value for name, each in run.measures.items()}, run.doubtful) == (
        dict.fromkeys(FOUR, 0),
        4,
    )
    assert "--recheck" not in str(result)
