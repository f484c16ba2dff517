"""Which stored labels count for which replies, on a few planted runs."""

import pytest

from harness.errors import HarnessError
from harness.records import Label, Source
from harness.store.binding import LabelFinder
from harness.store.draws import Draw, draw_key, items_among, read_marks, read_questions, reply_pairs
from harness.store.evidence import CitedFile, line_marks
from harness.store.folder import Logs
from harness.store.grades import drawn_for_other_runs
from harness.store.labels import last_words
from harness.store.ledger import Entry
from harness.store.log import hash_prefix
from tests.support.evidence import run_of

ALL = frozenset({"q0", "q1", "q2"})


@pytest.fixture
def logs():
    logs = Logs()
    logs.prepare()
    return logs


def run(name, replies=(), size=3, **options):
    return run_of(name, [1] * size, "pairwise", replies, **options)


def two(logs=None, suffix="", old=(), new=(), **options):
    return [
        run(name, own, id=name + suffix, logs=logs, **options) for name, own in (("old", old), ("new", new))
    ]


def label(item="q0", value=1, **fields):
    return Label(**{"item": item, "rater": "rater-1", "value": value} | fields)


def keep(logs, runs, *labels):
    """As the queue does."""
    draw = Draw(runs, list(runs[0].items))
    draw.save(logs.draw_path(draw.id))
    (file := logs.labels(*(each.id for each in runs))).add(map(draw.bind, labels or [label()]))
    return {path: path.stat().st_size for path in (file.path, logs.draw_path(draw.id))}


def values(found):
    return [(each.item, each.value) for each in found]


class TestAFile:
    @pytest.mark.parametrize(
        "other",
        [
            {"item": "q1"},
            {"rater": "rater-2"},
            {"run": "old"},
            {"measure": "m"},
            {"random": False},
            {"replies": ["a", "c"]},
        ],
    )
    def test_a_label_replaces_only_the_same_raters_for_the_same_thing(self, other):
        first = label(replies=["a", "b"])
        assert len(last_words([first, first.model_copy(update=other)])) == 2

    def test_the_latest_counts_wherever_it_stands_and_one_without_a_value_takes_it_back(self):
        given = [label("q0", 0, created="3"), label("q0", 1, created="1"), label("q1", 0, created="2")]
        assert values(last_words(given)) == [("q1", 0), ("q0", 0)]
        assert values(last_words([*given, label("q1", None, created="4")])) == [("q0", 0)]

    def test_only_what_is_new_is_stored(self, logs):
        file = logs.labels("old", "new")
        assert (file.lines(), file.size) == ([], 0)
        for each in (
            label(),
            label(),
            label(note="Why."),
            label(value=0, note="Why."),
            label("q1", 0, note="Why."),
        ):
            file.add([each])
        file.add([label("q2")], lambda: [label("q2")])
        again, data = logs.labels("old", "new"), file.path.read_bytes()
        assert [line for line, _ in again.lines()] == data.splitlines(keepends=True)
        assert (len(again.lines()), again.size, file.size) == (4, len(data), len(data))
        assert values(again.current()) == [("q0", 0), ("q1", 0)]

    def test_an_empty_one_has_no_size(self, logs):
        (file := logs.labels("old", "new")).add([])
        file.path.parent.mkdir(exist_ok=True)
        file.path.touch()
        assert (file.lines(), file.size) == ([], 0)


class TestADraw:
    def test_a_pair_is_a_sample_that_every_system_replied_to(self):
        old, new = two(old=[["a", None, "c", "d"], None], new=[["e", "f", "g"]], size=2)
        expected = [(n, [each.items["q0"].reply_hash(n) for each in (old, new)]) for n in (0, 2)]
        assert list(reply_pairs([old, new], "q0")) == expected
        assert [
            *reply_pairs([old, new], "q1"),
            *reply_pairs([old, new], "q9"),
            *reply_pairs([old, run("c")], "q2"),
        ] == []

    def test_two_runs_show_any_of_their_pairs_and_one_run_its_first_reply(self):
        runs, ids = (
            two(old=[[None, "a", "b"]] * 12, new=[["c", "d", "e"]] * 12, size=12),
            [f"q{n}" for n in range(12)],
        )
        draw = Draw(runs, ids)
        assert ({draw.sample(id) for id in ids}, {Draw(runs[:1], ids).sample(id) for id in ids}) == (
            {1, 2},
            {1},
        )
        assert all(draw.replies(id) == dict(reply_pairs(runs, id))[draw.sample(id)] for id in ids)
        assert items_among(runs, draw.marks) == set(ids)

    def test_what_is_stored_of_it_never_changes(self):
        # Pinned, since stored labels, draws and sheets hold them.
        draw = Draw(two(), ["q0", "q1"])
        assert (draw.key, draw.id, draw.mark("q0"), draw.questions, draw.number("order", "q0")) == (
            "s7a2e699563",
            "022f46c12e2d",
            "32396615af",
            "76a5e9f93b25",
            131224054285717,
        )
        assert (
            Draw(two()[:1], []).number("order", "q0")
            == Draw(two()[1:], []).number("order", "q0")
            == 273552344111892
        )
        assert draw.key == draw_key("old", "new") != draw_key("new", "old")

    @pytest.mark.parametrize(
        ("runs", "expected"),
        [
            (two()[::-1], {"q0", "q1"}),
            (two(old=["other"]), {"q1"}),
            (two(new=["other"]), {"q1"}),
            (two(items=[{"input": "Another"}]), {"q1"}),
            (two(items=[{"choices": ["x", "y"]}]), {"q1"}),
        ],
    )
    def test_it_covers_the_same_questions_with_the_same_replies_in_either_order(self, runs, expected):
        assert items_among(runs, Draw(two(), ["q0", "q1"]).marks) == expected

    def test_it_is_the_first_runs_question_that_counts(self):
        runs = [run("old"), run("new", items=[{"input": "Another"}])]
        assert Draw(runs, ALL).bind(label()).question == Draw(two(), ALL).bind(label()).question
        assert Draw(runs, ALL).id == Draw(two(), ALL).id

    def test_a_label_gets_the_hashes_of_what_was_shown(self):
        runs = two(old=["a", None])
        draw = Draw(runs, ["q0", "q1"])
        bound = draw.bind(label())
        assert (bound.replies, bound.draw) == ([each.items["q0"].reply_hash(0) for each in runs], draw.id)
        assert (draw.bind(label(random=False)).draw, draw.bind(label("q1")).question, len(draw.marks)) == (
            None,
            None,
            1,
        )

    def test_its_record_holds_its_marks_and_for_one_run_its_questions(self, logs):
        for runs in (two(), two()[:1]):
            draw = Draw(runs, ["q0", "q1"])
            path = logs.draw_path(draw.id)
            assert read_questions(path) is None
            draw.save(path)
            assert ("questions" in path.read_text()) == (len(runs) == 1)
            assert (read_marks(path), read_questions(path)) == (
                draw.marks,
                None if runs[1:] else draw.questions,
            )


class TestPreferences:
    def test_they_come_with_their_draw_and_the_files_that_they_rest_on(self, logs):
        sizes = keep(logs, two(logs), label(), label("q1", 0, random=False), label("q2", measure="m"))
        keep(logs, [run("c", logs=logs), run("d", logs=logs)])
        found = LabelFinder(logs, two(size=4)).find()
        assert (values(found.labels), values(found.criteria)) == ([("q0", 1), ("q1", 0)], [("q2", 1)])
        assert (found.draws, dict(found.files), found.unapplied, found.ahead) == ([ALL], sizes, 0, 0)
        assert (found.stratum("q2"), found.stratum("q3")) == ((True,), (False,))

    @pytest.mark.parametrize(
        ("runs", "expected", "unapplied", "ahead"),
        [
            (two(suffix="2"), [("q0", 1)], 0, 0),
            (two()[::-1], [("q0", 0)], 0, 0),
            (two(old=["new 000"], new=["old 000"]), [("q0", 0)], 0, 0),
            (two(items=[{"id": "renamed"}]), [("renamed", 1)], 0, 0),
            (two(old=[["x", "old 000"]], new=[["y", "new 000"]]), [("q0", 1)], 0, 0),
            (two(old=[["x", "old 000"]], new=[["new 000", "y"]]), [], 1, 0),
            (two(old=["other"]), [], 1, 0),
            (two(new=["other"]), [], 1, 0),
            (two(items=[{"input": "Another"}]), [], 0, 0),
            (two(items=[{"choices": ["x", "y"]}]), [], 0, 0),
            (two(items=[{"id": id, "input": "Question 0"} for id in "xy"]), [], 0, 0),
            (two(items=[{}, {"input": "Question 0"}]), [("q0", 1)], 0, 0),
            ([run("c"), run("d")], [], 0, 0),
            (two(new=[None]), [], 0, 1),
            (two(new=[None], fresh=True), [], 0, 0),
            ([run("old"), run("new", [None], system=Source(name="new", definition={"seed": 1}))], [], 0, 0),
        ],
    )
    def test_one_counts_for_its_question_and_its_two_replies_and_no_others(
        self, logs, runs, expected, unapplied, ahead
    ):
        keep(logs, two(logs))
        found = LabelFinder(logs, runs).find()
        assert (values(found.labels), found.unapplied, found.ahead) == (expected, unapplied, ahead)
        assert bool(found.files) == bool(found.draws) == bool(expected)

    @pytest.mark.parametrize(("step", "value"), [(1, 1), (-1, 0)])
    def test_replies_that_fit_either_way_round_are_read_as_the_systems_stand(self, logs, step, value):
        keep(logs, runs := two(logs, old=["Yes"], new=["Yes"]))
        assert values(LabelFinder(logs, runs[::step]).find().labels) == [("q0", value)]

    def test_those_for_other_replies_are_counted_by_rater_until_that_rater_gives_another(self, logs):
        keep(logs, two(logs), label(), label(rater="rater-2"), label("q1"), label("q2"), label("q3"))
        runs = two(new=["other", None])
        found = LabelFinder(logs, runs).find()
        assert (values(found.labels), found.unapplied, found.ahead) == ([("q2", 1)], 2, 0)
        keep(logs, runs)
        assert LabelFinder(logs, runs).find().unapplied == 1

    def test_a_later_one_in_another_file_replaces_an_earlier(self, logs):
        keep(logs, two(logs), label(created="2"), label("q1", created="1"))
        keep(logs, two(logs, "2")[::-1], label(created="1"), label("q1", None, created="2"))
        assert values(LabelFinder(logs, two()).find().labels) == [("q0", 1)]

    def test_without_the_record_of_their_draw_they_speak_for_their_own_items(self, logs):
        sizes = keep(logs, two(logs))
        (draw := list(sizes)[1]).rename(draw.with_name("no-id.jsonl"))
        logs.labels("old", "new").add(
            [Draw(two(), []).bind(label("q1")).model_copy(update={"draw": "no-id"})]
        )
        assert LabelFinder(logs, two()).find().draws == [{"q0"}, {"q1"}]

    def test_a_file_is_evidence_if_any_of_its_labels_counts(self, logs):
        sizes = keep(logs, two(logs), label(), label("q1"))
        assert dict(LabelFinder(logs, two(new=["other"])).find().files) == sizes

    def test_runs_that_are_gone_are_no_promise_of_the_same_replies(self, logs):
        keep(logs, two())
        assert LabelFinder(logs, two(new=[None])).find().ahead == 0

    def test_a_grade_among_them_is_no_preference(self, logs):
        keep(logs, two(logs), label(run="old"))
        assert LabelFinder(logs, two()).find().labels == []

    def test_those_given_with_the_command_count_as_they_are(self, logs):
        (file := logs.given_labels("content")).add([label(), label("q1", draw="unknown")])
        found = LabelFinder(logs, two(), [file]).find()
        assert (values(found.labels), found.draws) == ([("q0", 1), ("q1", 1)], [{"q1"}])
        assert dict(found.files) == {file.path: file.path.stat().st_size}

    @pytest.mark.parametrize("ids", [("old", "new"), ("old",)])
    def test_a_damaged_file_stops_only_its_own_runs(self, logs, ids, caplog):
        (path := logs.labels(*ids).path).parent.mkdir()
        path.write_text("<<<<<<< HEAD\n")
        assert LabelFinder(logs, [run("c"), run("d")]).find().labels == []
        assert str(path) in caplog.text
        with pytest.raises(HarnessError):
            LabelFinder(logs, two()).find()


class TestGrades:
    SAME = ("old 000", "old 001", "old 002")

    @pytest.mark.parametrize(
        ("other", "own", "borrowed", "unapplied", "draw"),
        [
            (run("old", size=4), 1, 0, 0, ALL),
            (run("old", [["x", "old 000"]]), 1, 0, 0, ALL),
            (run("old", ["other"]), 0, 0, 1, None),
            (run("old", items=[{"input": "Another"}]), 0, 0, 1, None),
            (run("old", ["other"], id="old2"), 0, 0, 0, None),
            (run("old", size=1, id="old2"), 1, 0, 0, {"q0"}),
            (run("c", SAME[:1], id="old"), 1, 0, 0, {"q0"}),
            (run("c", SAME[:1], origin="old"), 1, 0, 0, {"q0"}),
            (run("c", SAME[:1], id="old", origin="first"), 1, 0, 0, {"q0"}),
            (run("c", SAME), 1, 0, 0, ALL),
            (run("c", SAME[:2]), 0, 1, 0, None),
        ],
    )
    def test_one_follows_its_reply_but_is_random_only_for_the_run_that_it_was_drawn_from(
        self, logs, other, own, borrowed, unapplied, draw
    ):
        sizes = keep(logs, [run("old", logs=logs)], label(run="old"), label(run="old", measure="m"))
        found = LabelFinder(logs, [other]).find()
        assert [(each.run, each.random) for each in found.labels] == [(other.id, True)] * own
        assert [(each.random, each.draw) for each in found.borrowed] == [(False, None)] * 2 * borrowed
        assert (len(found.criteria), found.unapplied, found.draws) == (own, unapplied, [draw] * own)
        assert (dict(found.files), found.ahead) == (sizes if own else {}, 0)

    def test_those_for_other_replies_are_counted_without_their_criteria(self, logs):
        keep(logs, [run("old")], label(run="old"), label("q1", run="old"), label(run="old", measure="m"))
        assert LabelFinder(logs, [run("old", ["a", "b"])]).find().unapplied == 2

    def test_one_draw_that_is_wholly_here_makes_another_runs_grades_its_own(self, logs):
        keep(logs, [run("old", size=1)], label(run="old"))
        keep(logs, [run("old")], label("q1", run="old"))
        assert len(LabelFinder(logs, [run("c", self.SAME[:2])]).find().labels) == 2

    def test_a_draws_name_is_never_a_path(self, logs):
        draw = list(keep(logs, [run("old")], label(run="old")))[1]
        stray = (
            Draw([run("old")], []).bind(label("q1", run="old")).model_copy(update={"draw": f"./{draw.stem}"})
        )
        logs.labels("old").add([stray])
        assert LabelFinder(logs, [run("old")]).find().draws == [{"q1"}, ALL]
        assert drawn_for_other_runs(logs, Draw([run("new")], sorted(ALL))) == {"q0"}

    def test_a_runs_own_stands_in_place_of_a_borrowed_one(self, logs):
        keep(logs, [run("c", self.SAME[:1], logs=logs)], label(run="c"))
        keep(logs, [run("old", logs=logs)], label(run="old"), label(run="old", value=0))
        found = LabelFinder(logs, [run("old")]).find()
        assert (values(found.labels), found.borrowed) == ([("q0", 0)], [])

    def test_without_the_record_of_their_draw_they_speak_for_their_own_items(self, logs):
        sizes = keep(logs, [run("old")], label(run="old"), label("q1", run="old", random=False))
        list(sizes)[1].unlink()
        assert LabelFinder(logs, [run("old")]).find().draws == [{"q0"}]
        assert LabelFinder(logs, [run("c", self.SAME)]).find().labels == []

    def test_their_draw_divides_the_items_only_once_both_runs_have_some(self, logs):
        old, new = two(logs)
        keep(logs, [old], label(run="old"))
        assert LabelFinder(logs, two(size=4)).find().draws == []
        keep(logs, [new], label(run="new"))
        assert LabelFinder(logs, two(size=4)).find().draws == [ALL, ALL]

    def test_a_run_is_offered_the_items_that_were_drawn_for_others_from_the_same_questions(self, logs):
        keep(logs, [run("old")], label(run="old"), label("q1", run="old", random=False))
        keep(logs, [run("new")], label("q1", run="new"))
        keep(logs, [run("c", size=4)], label("q2", run="c"))
        assert drawn_for_other_runs(logs, Draw([run("new")], sorted(ALL))) == {"q0"}


class TestLabelsWithoutHashes:
    """As the first release stored them."""

    @staticmethod
    def record(logs, runs, created, here=True, cites=False, kind="verdict", command="harness run", **result):
        """`here` is whether the verdict was on these logs, or for each of the two."""
        evidence = [
            CitedFile(path="", bytes=each.size, sha256=hash_prefix(each.path, each.size) if is_here else "0")
            for each, is_here in zip(runs, here if isinstance(here, list) else [here] * 2, strict=True)
        ]
        if cites:
            evidence.append(
                CitedFile(path="", bytes=0, sha256="", lines=line_marks(logs.labels("old", "new").path, 999))
            )
        result |= {"baseline": {"run": runs[0].id}, "candidate": {"run": runs[1].id}}
        entry = Entry(
            created=created, kind=kind, summary="", command=command, evidence=evidence, result=result
        )
        logs.ledger.append(entry)

    BOTH = ({"created": "1"}, {"created": "2", "here": False})

    @pytest.mark.parametrize(
        ("verdicts", "counts"),
        [
            ([], False),
            ([{"created": "5"}], True),
            ([{"created": "6"}], False),
            ([{"created": "1", "kind": "audit"}], False),
            ([{"created": "1", "here": [True, False]}], False),
            ([{"created": "1", "here": [False, True]}], False),
            ([{"created": "1"}, {"created": "6", "here": False}], True),
            (BOTH, False),
            ([*BOTH, {"created": "6", "cites": True}], False),
            ([*BOTH, {"created": "6", "cites": True, "follows": "e"}], True),
            ([*BOTH, {"created": "6", "cites": True, "command": "harness label --read a.csv"}], True),
            ([*BOTH, {"created": "6", "cites": True, "command": None}], True),
            ([*BOTH, {"created": "6", "command": None}], False),
            ([*BOTH, {"created": "6", "cites": True, "command": None, "here": False}], False),
        ],
    )
    def test_one_counts_if_the_verdict_that_it_was_given_for_was_on_these_logs(self, logs, verdicts, counts):
        runs = two(logs)
        logs.labels("old", "new").add([label(created="5")])
        self.record(logs, [runs[0], run("c", logs=logs)], "1")
        for each in verdicts:
            self.record(logs, runs, **each)
        found = LabelFinder(logs, runs).find()
        assert (values(found.labels), found.unapplied) == ([("q0", 1)] * counts, 1 - counts)

    @pytest.mark.parametrize(
        ("kinds", "draw"), [(["pairwise", "rubric", "rule"], {"q0", "q1"}), (["rule"] * 3, ALL)]
    )
    def test_for_runs_that_cannot_differ_they_are_a_draw_from_the_judged_items(self, logs, kinds, draw):
        def mocks(suffix, logs=None):
            systems = (Source(name=name, simulated=True) for name in ("old", "new"))
            return [
                run_of(each.name, [1] * 3, kinds, id=each.name + suffix, system=each, logs=logs)
                for each in systems
            ]

        mocks("", logs)
        logs.labels("old", "new").add([label()])
        found = LabelFinder(logs, mocks("2")).find()
        assert (values(found.labels), found.draws) == ([("q0", 1)], [draw])
        unlike = [run("c", ["old 000"]), run("d", ["new 000"])]
        assert LabelFinder(logs, unlike).find().labels == []
