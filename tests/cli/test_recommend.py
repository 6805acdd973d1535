import pytest

NEED = ["llama-3.1-70b", "--context=8k", "--concurrency=4"]


def test_choices_are_cheapest_first_at_their_fewest_machines(cli):
    choices = cli.json("recommend", *NEED, "--provider=aws")["choices"]
    prices = [choice["usd_per_hour"] for choice in choices]
    known = [price for price in prices if price is not None]
    assert prices == sorted(known) + [None] * (len(prices) - len(known))
    assert all(choice["provider"] == "aws" and not choice["plan"]["tight"] for choice in choices)
    for choice in choices[:8]:
        instance = cli.json("catalog", choice["instance"])
        assert choice["usd_per_hour"] == pytest.approx(choice["nodes"] * instance["usd_per_hour"])
        assert choice["price_date"] and choice["price_region"]
        if choice["nodes"] > 1:
            fewer = cli.json("plan", *NEED, f"--on={choice['nodes'] - 1}x{choice['instance']}", "--tp=1")
            assert fewer["tight"] or not fewer["fits"]


def test_the_price_of_a_million_tokens(cli):
    (choice,) = cli.json("recommend", *NEED, "--among=p5.48xlarge")["choices"]
    tokens_an_hour = choice["plan"]["speed"]["total_tokens_per_s"] * 3600
    assert choice["usd_per_million_tokens"] == pytest.approx(1e6 * choice["usd_per_hour"] / tokens_an_hour, rel=1e-3)


def test_the_callers_own_candidates(cli):
    result = cli.json("recommend", *NEED, "--among=4xL40S, trn1.32xlarge,p4d.24xlarge")
    assert [choice["instance"] for choice in result["choices"]] == ["p4d.24xlarge", "4xL40S"]
    assert result["skipped"] == [{"instance": "trn1.32xlarge", "reason": "unknown_overheads"}]


def test_the_least_speed(cli):
    result = cli.json("recommend", *NEED, "--provider=aws", "--min-tokens-per-s=40")
    assert result["choices"] and all(c["plan"]["speed"]["decode_tokens_per_s"] >= 40 for c in result["choices"])
    assert {"instance": "g5.48xlarge", "reason": "too_slow"} in result["skipped"]
    assert cli.run("recommend", *NEED, "--min-tokens-per-s=100000").returncode == 1


def test_the_screen_tells_machines_from_cards_and_slow_from_small(cli):
    ask = ["recommend", "llama-3.1-70b", "--context=8k", "--among=L4"]
    assert "L4 --nodes " in cli.run(*ask, "--min-tokens-per-s=0").stdout
    assert "--min-tokens-per-s" in cli.run(*ask, "--min-tokens-per-s=5000").stdout


def test_an_overlay_replaces_a_price(cli):
    prices = cli.write("prices.yaml", "instances:\n  - {id: p5.48xlarge, usd_per_hour: 0.5}\n")
    best = cli.json("recommend", *NEED, f"--catalog={prices}")["choices"][0]
    assert (best["instance"], best["usd_per_hour"], best["price_date"]) == ("p5.48xlarge", 0.5, None)


@pytest.mark.parametrize(
    ("flag", "words"),
    [("--provider=asw", "did you mean aws"), ("--among=p5.48xlarg", "p5.48xlarge"), ("--context=1m", "longer")],
)
def test_bad_flags(cli, flag, words):
    assert words in cli.error("recommend", "llama-3.1-8b", flag)["message"]


def test_a_gguf_format_is_recommended_for_llama_cpp(cli):
    (choice,) = cli.json("recommend", "qwen3-8b", "--quant=Q8_0", "--context=8k", "--among=g6.xlarge")["choices"]
    assert choice["plan"]["engine"]["name"] == "llama.cpp"
