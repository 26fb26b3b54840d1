"""What a model's tokens cost."""

from dataclasses import dataclass
from datetime import UTC, datetime

from model_fixtures.options import HostedOptions
from model_fixtures.spec import ModelSpec, Provider

_LIBRARY_PROVIDERS = {
    Provider.OPENAI: "openai",
    Provider.ANTHROPIC: "anthropic",
    Provider.GEMINI: "google",
    Provider.AZURE: "azure",
    Provider.BEDROCK: "aws",
    Provider.VERTEX: "google",
}

_Rates = tuple[tuple[int, float], ...]
"""Each pair holds a prompt length, and the USD a million tokens from that length on."""

_WRITE_MARKUP = 1.25
"""OpenAI and Anthropic charge this multiple for a token that goes into their cache."""


@dataclass(frozen=True)
class Price:
    input_rates: _Rates
    output_rates: _Rates
    cache_read_rates: _Rates = ()
    cache_write_rates: _Rates = ()

    def cost(
        self, input_tokens: int, output_tokens: int, cache_reads: int = 0, cache_writes: int = 0
    ) -> float:
        """Return the USD for one request. A long prompt raises the rate of all its tokens."""

        def rate(rates: _Rates) -> float:
            return max(rate for start, rate in rates if start <= input_tokens)

        plain = rate(self.input_rates)
        usd = max(0, input_tokens - cache_reads - cache_writes) * plain
        usd += cache_reads * rate(self.cache_read_rates or ((0, plain),))
        usd += cache_writes * rate(self.cache_write_rates or ((0, plain * _WRITE_MARKUP),))
        return (usd + output_tokens * rate(self.output_rates)) / 1e6

    def highest_cost(self, input_tokens: int, output_tokens: int) -> float:
        """The provider decides whether a prompt goes into its cache."""
        return max(self.cost(input_tokens, output_tokens, 0, n) for n in (0, input_tokens))


def price_of(spec: ModelSpec, batch: bool = False) -> Price | None:
    own_input, own_output = spec.options.input_price, spec.options.output_price
    rates = _listed_rates(spec) if None in (own_input, own_output) else {}
    if own_input is not None:
        rates = {"input": ((0, own_input),), "output": rates.get("output", ())}
    if own_output is not None:
        rates["output"] = ((0, own_output),)
    if not (rates.get("input") and rates.get("output")):
        return None
    if _caches_for_an_hour(spec):
        doubled = tuple((start, 2 * rate) for start, rate in rates["input"])
        rates["cache_write"] = rates.get("cache_write_1h") or doubled
    share = 0.5 if batch else 1.0
    return Price(
        *(
            tuple((start, rate * share) for start, rate in rates.get(name, ()))
            for name in ("input", "output", "cache_read", "cache_write")
        )
    )


def _caches_for_an_hour(spec: ModelSpec) -> bool:
    """Anthropic charges twice the input price for that."""
    control = getattr(spec.options, "extra_body", {}).get("cache_control")
    return isinstance(control, dict) and control.get("ttl") == "1h"


def _listed_rates(spec: ModelSpec) -> dict[str, _Rates]:
    # Whoever runs a server sets its prices, whatever they call its model.
    if spec.url or not isinstance(spec.options, HostedOptions):
        return {}
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import TieredPrices

    provider = _LIBRARY_PROVIDERS[spec.provider]
    try:
        _, model = get_snapshot().find_provider_model(spec.id, None, provider, None)
    except LookupError:
        return {}
    # Fields such as service_tier choose a dearer or cheaper list.
    context = {k: v for k, v in spec.options.extra_body.items() if isinstance(v, str)}
    prices = model.get_prices(datetime.now(UTC), context)

    def rates(name: str) -> _Rates:
        rate = getattr(prices, name, None)
        if isinstance(rate, TieredPrices):
            return ((0, float(rate.base)), *((t.start, float(t.price)) for t in rate.tiers))
        return () if rate is None else ((0, float(rate)),)

    names = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
    return {name: rates(f"{name}_mtok") for name in names}
