"""What calls cost. Expected values are providers' published prices, or genai-prices' own arithmetic."""

from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from harness.analysis.spending import spending
from harness.judges.jury import Jury
from harness.judges.loading import load_judge
from harness.models import load_model
from harness.models.list_prices import list_price
from harness.models.prices import Price, cost_of, has_price
from harness.records import Charge, Judgment, Sample, Source, Usage
from harness.store.tally import Tally

USAGE = Usage(input=1000, output=500)
MINI = (1000 * 0.15 + 500 * 0.60) / 1e6
FULL = (1000 * 2.50 + 500 * 10.0) / 1e6
LOCAL = "@http://127.0.0.1:9/v1"


def system(spec):
    model = load_model(spec).source
    return model.model_copy(update={"name": "bot", "definition": {"model": model.definition}})


def sample(**fields):
    return Sample(**{"item": "1", "usage": USAGE} | fields)


def total(calls, source, prices=None):
    tally = Tally()
    for call in calls:
        tally.add(call)
    return spending(tally, source, prices)


@pytest.mark.parametrize(
    "spec",
    [
        "openai/gpt-4o-mini",
        "openai/gpt-4o-mini-2024-07-18",
        "openai/azure/gpt-4o-mini",
        "openrouter/openai/gpt-4o-mini",
        "openai-api/proxy/gpt-4o-mini",
        "gpt-4o-mini" + LOCAL,
        "openai/gpt-4o-mini" + LOCAL,
    ],
)
def test_a_listed_model_is_priced_on_every_route(spec):
    assert cost_of(sample(), system(spec), {}) == pytest.approx(MINI)
    assert has_price(load_model(spec).source, {})


def test_a_providers_endpoint_has_that_providers_price():
    name = "llama-3.3-70b-versatile"
    assert list_price(name, "https://api.groq.com/openai/v1").cost(Usage(input=10**6, output=0)) == 0.59
    assert list_price(name, "http://127.0.0.1:9/v1") is None
    assert list_price("gpt-4o", "https://api.groq.com/openai/v1") is None


def test_a_look_alike_name_is_not_priced(tmp_path):
    def o3(prompt):
        return prompt

    (tmp_path / "gpt-4o.csv").write_text("id,output\n1,yes\n")
    for spec in (o3, f"replay:{tmp_path}/gpt-4o.csv", "mock", "mockllm/gpt-4o", "ollama/deepseek-chat"):
        for source in (system(spec), load_model(spec).source):
            assert cost_of(sample(), source, {}) is None
    assert not has_price(system("mock"), {})
    assert cost_of(sample(), system(o3), {"o3": Price(1, 2)}) == pytest.approx(0.002)


def test_a_given_price_comes_before_the_stored_cost_and_that_before_the_list_price():
    source = system("openai/gpt-4o-mini")
    assert cost_of(sample(cost=7), source, {"gpt-4o-mini": Price(1, 2)}) == pytest.approx(0.002)
    assert cost_of(sample(cost=7), source, {"bot": Price(0, 0)}) == 0
    assert cost_of(sample(cost=7), source, {"another": Price(1, 2)}) == 7
    assert cost_of(sample(usage=None), source, {}) is None


def test_each_charge_has_its_own_models_price():
    def bot(prompt):
        return prompt

    charges = [Charge(model="openai/gpt-4o", usage=USAGE), Charge(model="own", usage=USAGE)]
    assert cost_of(sample(charges=charges), system(bot), {}) is None
    assert cost_of(sample(charges=charges), system(bot), {"own": Price(1, 2)}) == pytest.approx(FULL + 0.002)
    reported = sample(charges=[charges[0], Charge(model="py:search", cost=1)], cost=3)
    assert cost_of(reported, system(bot), {}) == 3
    assert total([reported] * 2, system(bot), {"gpt-4o": Price(1, 2)}).cost == pytest.approx(2.004)


@pytest.mark.slow
def test_every_list_price_equals_the_packages_own_arithmetic():
    today, checked = datetime.now(UTC), 0
    for provider in get_snapshot().providers:
        for model in provider.models:
            price = list_price(f"{provider.id}/{model.id}")
            for tokens in (100, 200_000, 200_001, 900_000) if price else ():
                usage = genai_prices.Usage(input_tokens=tokens, output_tokens=700)
                found = get_snapshot().find_provider_model(model.id, None, provider.id, None)[1]
                hours = range(24) if isinstance(found.prices, list) else [0]
                rates = [found.get_prices(today.replace(hour=hour, minute=0)) for hour in hours]
                expected = max(rate.calc_price(usage)["total_price"] for rate in rates)
                assert price.cost(Usage(input=tokens, output=700)) == pytest.approx(float(expected)), model.id
                checked += 1
    assert checked > 2000


def test_a_total_prices_each_call_alone():
    # Gemini 1.5 Pro costs 1.25 a million up to 128,000 input tokens, and 2.50 above.
    calls = [sample(usage=Usage(input=tokens, output=0)) for tokens in (100_000, 100_000, 400_000)]
    source = system("google/gemini-1.5-pro")
    assert total(calls, source).cost == pytest.approx(0.2 * 1.25 + 0.4 * 2.5)
    assert total([*calls, sample(usage=None)], source).cost is None
    assert total([*calls, sample(usage=None, cost=1)], source).cost == pytest.approx(2.25)


def test_a_cached_reply_keeps_its_cost_and_its_time():
    calls = [sample(seconds=3, cost=0.5, cached=True), sample(seconds=1, cost=0.25)]
    spent = total(calls, Source(name="bot"))
    assert (spent.cost, spent.mean_seconds) == (0.75, 2)


def test_a_jury_is_not_priced_as_one_of_its_members():
    judges = [load_judge(name + LOCAL) for name in ("gpt-4o-mini", "gpt-4o-mini-2024-07-18", "gpt-4o")]
    calls = [Judgment(item="1", usage=USAGE)]
    assert total(calls, judges[2].source).cost == pytest.approx(FULL)
    assert total(calls, Jury(judges[:2]).source).cost == pytest.approx(MINI)
    assert total(calls, Jury(judges[1:]).source).cost is None
