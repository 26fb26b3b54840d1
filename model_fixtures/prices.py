"""What a model's tokens cost."""

from dataclasses import dataclass
from datetime import UTC, datetime

from model_fixtures.options import HostedOptions
from model_fixtures.spec import ModelSpec, Provider

_LIBRARY_PROVIDERS = {
    Provider.OPENAI: "openai",
    Provider.ANTHROPIC: "anthropic",
    Provider.GEMINI: "google",
}

_Rates = tuple[tuple[int, float], ...]
"""USD a million tokens, each with the prompt length from which it holds."""


@dataclass(frozen=True)
class Price:
    input_rates: _Rates
    output_rates: _Rates

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        """USD for one request. A long prompt raises the rate of all its request's tokens."""
        input_rate, output_rate = (
            max(rate for start, rate in rates if start <= input_tokens)
            for rates in (self.input_rates, self.output_rates)
        )
        return (input_tokens * input_rate + output_tokens * output_rate) / 1e6


def price_of(spec: ModelSpec, batch: bool = False) -> Price | None:
    given = (spec.options.input_price, spec.options.output_price)
    listed = _listed_rates(spec) if None in given else ((), ())
    share = 0.5 if batch else 1.0
    input_rates, output_rates = (
        tuple((start, rate * share) for start, rate in (rates if own is None else ((0, own),)))
        for own, rates in zip(given, listed, strict=True)
    )
    return Price(input_rates, output_rates) if input_rates and output_rates else None


def _listed_rates(spec: ModelSpec) -> tuple[_Rates, _Rates]:
    # Whoever runs a server sets its prices, whatever they call its model.
    if spec.url or not isinstance(spec.options, HostedOptions):
        return (), ()
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import TieredPrices

    try:
        _, model = get_snapshot().find_provider_model(
            spec.id, None, _LIBRARY_PROVIDERS[spec.provider], None
        )
    except LookupError:
        return (), ()
    # Fields such as service_tier choose a dearer or cheaper list.
    context = {k: v for k, v in spec.options.extra_body.items() if isinstance(v, str)}
    prices = model.get_prices(datetime.now(UTC), context)

    def rates(name: str) -> _Rates:
        rate = getattr(prices, name, None)
        if isinstance(rate, TieredPrices):
            return ((0, float(rate.base)), *((t.start, float(t.price)) for t in rate.tiers))
        return () if rate is None else ((0, float(rate)),)

    return rates("input_mtok"), rates("output_mtok")
