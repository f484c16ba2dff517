"""What the viewer serves, and what it refuses."""

import html
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from harness.store import jsonl
from harness.store.folder import Logs
from harness.viewer import library
from harness.viewer.app import create_app
from harness.viewer.library import Library
from tests.support.cli import essays, harness, harness_json, refusal, scores, sums, table
from tests.support.pages import awkward_verdict, pairs_verdict

HOME = "http://127.0.0.1:7680"
OWN = {"Origin": HOME}
ANSWER = {"item": "p0", "choice": "left", "rater": "tester"}
FIVE = [
    ("same", "same", "tie", "tie"),
    ("first", "second", "a", "b"),
    ("unread", "unread", "a", ""),
    ("poor", "Good Straße", "b", "b"),
    ("good", "poor", "a", "a"),
]


@pytest.fixture
def client():
    with TestClient(create_app(Library("logs")), base_url=HOME, headers={"Accept": "text/html"}) as client:
        yield client


def rows(response):
    assert response.status_code == 200, response.text
    return [re.sub("</?mark>", "", row) for row in re.findall(r"<a data-row[^>]*>(.*?)</a>", response.text)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", [3, 4, 1, 2, 0]),
        ("show=won", [3]),
        ("show=lost", [4]),
        ("show=tied", [1, 0]),
        ("show=flipped", [1]),
        ("show=failed", [2]),
        ("q=GOOD", [3, 4]),
        ("q=strasse", [3]),
        ("q=good&show=lost", [4]),
        ("q=.*", []),
    ],
)
def test_items_come_disagreements_first_and_can_be_filtered(client, query, expected):
    pairs_verdict(FIVE)
    assert rows(client.get(f"/entries/latest/items?{query}")) == [f"Question {n}" for n in expected]


def test_later_pages_cover_every_item_without_reading_the_logs_again(client, monkeypatch):
    harness("compare", scores("old.csv", [0] * 60), scores("new.csv", [1] * 60))
    seen = rows(client.get("/entries/latest/items?q=q"))
    monkeypatch.setattr(jsonl, "read", lambda *arguments: pytest.fail("a log was scanned"))
    seen += [row for number in (2, 3) for row in rows(client.get(f"/entries/latest/items?q=q&page={number}"))]
    assert seen == [f"Item q{n}" for n in range(60)]


def test_the_ledger_filters_by_verdict_and_text(client):
    old = scores("old.csv", [0, 1] * 20)
    harness("compare", old, scores("up.csv", [1] * 40), "--note", "Friday's prompt")
    harness("compare", old, scores("down.csv", [0] * 40))

    def names(query):
        return [row.split()[0] for row in rows(client.get(f"/?{query}"))]

    assert [names(""), names("show=worse"), names("q=friday")] == [["down", "up"], ["down"], ["up"]]


def test_a_megabyte_reply_leaves_a_list_small_and_can_be_searched(client):
    awkward_verdict()
    assert len(client.get("/entries/latest/items").content) < 20_000
    found = client.get("/entries/latest/items?q=the end")
    assert "<mark>THE END</mark>" in found.text
    assert len(found.content) < 20_000


@pytest.mark.slow
def test_every_link_of_every_kind_of_entry_leads_to_a_page(client, data):
    mocks = ["-m", "mock:seed=1", "-m", "mock:seed=2"]
    mixed = [
        {"id": "../a b?", "input": "Why?", "scorer": "pairwise"},
        {"id": "s", "input": "1+1?", "target": 2},
    ]
    harness("run", table("mixed.csv", mixed), *mocks, "--judge", "mock")
    harness("run", sums(2), *mocks, "--samples", 3)
    harness("run", essays(2), *mocks, "--judge", "mock:noise=0.3")
    harness("audit", "latest")
    harness("compare", scores("none.csv", ["", 1]), scores("other.csv", [1, ""]))
    harness("compare", scores("cost.csv", [1e9, -3]), scores("flat.csv", [7, 7]), "--margin", 1)
    harness("compare", "none.csv", "other.csv", scores("third.csv", [0, 1]))
    harness("diagnose", "checkpoints", data / "checkpoints.csv")
    harness("agree", data / "raters.csv")
    waiting, seen, texts = ["/"], {"/"}, []
    while waiting:
        response = client.get(address := waiting.pop())
        refused = address.endswith("/label") and "no graded pair" in response.text
        assert response.status_code == 200 or refused, (address, response.text)
        texts.append(response.text)
        links = {html.unescape(link) for link in re.findall(r'(?:href|src)="(/[^"?]*)', response.text)}
        waiting += links - seen
        seen |= links
    for plot in ("pass@k", "Wins by slot", "Loss by checkpoint", "Metric by checkpoint", "Leaderboard"):
        assert any(f'aria-label="{plot}"' in text for text in texts), plot


def test_items_that_an_early_stop_never_asked_are_not_failures(client):
    mocks = ["-m", "mock:accuracy=0.05", "-m", "mock:accuracy=0.95"]
    stopping = harness_json("run", sums(200), *mocks, "--stop-early")["comparison"]["stopping"]
    assert stopping["items"] < 200
    assert rows(client.get("/entries/latest/items?show=failed")) == []


def test_the_queue_gives_away_neither_names_nor_the_judges_opinion(client):
    row = {
        "input": "Why?",
        "output_a": "One",
        "output_b": "Two",
        "preference": 0.9375,
        "model": "secret-name",
    }
    harness("compare", "--pairs", table("secret-name.csv", [row]), "--note", "secret-name leads")
    card = client.get("/entries/latest/label/card")
    assert {card.json()["card"][side][0] for side in ("left", "right")} == {"One", "Two"}
    for text in (client.get("/entries/latest/label").text, card.text):
        # The digits are sought with their point, since the page also holds random ids.
        assert not re.search(r"secret-name|baseline|candidate|\.9375|93\.[78]", text, re.IGNORECASE)


@pytest.mark.slow
def test_labels_given_while_browsing_never_correct_the_estimate(client):
    entry = pairs_verdict([("one", "two", "b", "b")] * 50)["entry"]
    for number in range(1, 51):
        given = {"rater": "tester", "winner": "baseline"}
        assert client.post(f"/entries/{entry}/items/{number}/label", json=given, headers=OWN).is_success
    client.post(f"/entries/{entry}/settle", headers=OWN)
    settled = harness_json("show", "latest")
    assert (settled["labels"]["browsed"], settled["win_rate"]["label_corrected"]) == (50, None)
    assert f'href="/entries/{settled["entry"]}"' in client.get(f"/entries/{entry}").text


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example", "localhost@other.example", ""])
def test_another_sites_name_reads_nothing(client, host):
    pairs_verdict(FIVE)
    response = client.get("/", headers={"Host": host})
    assert (response.status_code, "rival" in response.text) == (403, False)


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:9", "null", None])
def test_another_origin_can_neither_label_nor_record(client, origin):
    pairs_verdict(FIVE)
    headers = {"Origin": origin} if origin else {}
    for action in ("label/answer", "label/undo", "settle"):
        assert client.post(f"/entries/latest/{action}", json=ANSWER, headers=headers).status_code == 403
    assert not Path("logs/labels").exists()
    assert client.post("/entries/latest/label/answer", json=ANSWER, headers=OWN).json()["done"] == 1


@pytest.mark.parametrize("change", [{"item": "p99"}, {"choice": "best"}, {"rater": " "}])
def test_a_faulty_label_is_refused_and_not_stored(client, change):
    pairs_verdict(FIVE)
    assert client.post("/entries/latest/label/answer", json=ANSWER | change, headers=OWN).is_client_error
    assert not Path("logs/labels").exists()


def test_unknown_addresses_get_a_page_under_the_same_policy(client):
    pairs_verdict(FIVE)
    items = "/entries/latest/items"
    for address in ("/x", "/entries/zz", "/runs/%00", f"{items}/0", f"{items}?show=x", f"{items}?page=x"):
        response = client.get(address)
        assert response.is_client_error
        assert "Back to the ledger" in response.text
        assert "default-src 'none'; script-src 'self';" in response.headers["content-security-policy"]


def test_no_route_reads_outside_the_logs_folder(client):
    outside = harness_json("run", sums(3), "-m", "mock:seed=1", "-m", "mock:seed=2", "--logs", "private")[
        "runs"
    ]
    harness("compare", *(run["log"] for run in outside))
    Path("logs/runs").mkdir(exist_ok=True)
    Path("logs/runs/link.jsonl").symlink_to(Path(outside[0]["log"]).absolute())
    ledger = Logs("private").ledger
    draft = ledger.find("latest")
    evidence = [e.model_copy(update={"path": f"../private/{e.path}"}) for e in draft.evidence]
    entry = Logs().ledger.append(draft.model_copy(update={"evidence": evidence})).id
    addresses = ["/runs/link", f"/runs/..%2F..%2Fprivate%2Fruns%2F{outside[0]['id']}", "/static/..%2Fapp.py"]
    for address in [*addresses, *(f"/entries/{entry}/{path}" for path in ("items", "items/1", "label/card"))]:
        assert client.get(address).is_client_error, address
    assert "What is" not in client.get(f"/entries/{entry}/report.html").text


def test_damage_is_told_on_its_own_row(client):
    harness("compare", scores("old.csv", [0, 1]), scores("new.csv", [1, 1]))
    Path("logs/runs/broken.jsonl").write_text("not a log\n")
    with Path("logs/ledger.jsonl").open("a") as ledger:
        ledger.write("{torn\n")
    runs, entries = client.get("/runs"), client.get("/")
    assert (len(rows(runs)), len(rows(entries))) == (2, 1)
    assert "broken.jsonl, line 1 is damaged" in runs.text
    assert "line 2 is damaged" in entries.text


def test_a_verdict_outlives_its_logs_but_shows_no_items_from_edited_ones(client):
    run = pairs_verdict(FIVE)["candidate"]["run"]
    assert len(rows(client.get("/entries/latest/items"))) == 5
    log = Path(f"logs/runs/{run}.jsonl")
    log.write_text(log.read_text().replace("second", "forged"))
    assert "has changed since" in client.get("/entries/latest/items").text
    shutil.rmtree("logs/runs")
    page = client.get("/entries/latest")
    assert (page.status_code, "items unavailable" in page.text) == (200, True)


def test_an_empty_folder_says_how_to_start_and_is_not_created(client):
    assert all("harness demo" in client.get(address).text for address in ("/", "/runs"))
    assert not Path("logs").exists()


@pytest.mark.slow
def test_the_command_serves_a_queue_until_interrupted():
    entry = pairs_verdict(FIVE)["entry"]
    command = [sys.executable, "-m", "harness", "view", "--label", "latest", "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+\S+", process.stdout.readline())[0]
            assert address.endswith(f"/entries/{entry}/label")
            assert "Which answer is better?" in httpx.get(address, trust_env=False, timeout=60).text
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()


def test_a_busy_port_and_an_unknown_entry_are_short_errors():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refusal("view", "--no-open", "--port", taken.getsockname()[1])
    assert "nor a ledger entry" in refusal("view", "--no-open", "--label", "abc")


def test_a_slow_verdict_holds_up_no_other_page_and_is_read_once(client, monkeypatch):
    quick, slow = (
        harness_json("compare", scores("old.csv", [0] * size), scores("new.csv", [1] * size))["entry"]
        for size in (3, 4)
    )
    reading, release, reads, read = threading.Event(), threading.Event(), [], library.entry_items

    def held(logs, entry):
        reads.append(entry.id)
        if entry.id == slow:
            reading.set()
            assert release.wait(20)
        return read(logs, entry)

    monkeypatch.setattr(library, "entry_items", held)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(client.get, f"/entries/{name}/items") for name in (slow, "latest")]
        assert reading.wait(20)
        others = [client.get(address).status_code for address in ("/", "/runs", f"/entries/{quick}")]
        release.set()
        assert [len(rows(each.result())) for each in waiting] == [4, 4]
    assert others == [200] * 3
    assert reads.count(slow) == 1


def test_a_run_offers_its_wrong_items_only_if_a_reply_can_be_wrong(client):
    ruled = harness_json("run", sums(3), "-m", "mock")["runs"][0]
    paired = harness_json("run", essays(3), "-m", "mock", "-m", "mock:seed=1", "--judge", "mock")["runs"][0]
    assert "show=wrong" in client.get(f"/runs/{ruled['id']}").text
    page = client.get(f"/runs/{paired['id']}").text
    assert "show=failed" in page
    assert "show=wrong" not in page
