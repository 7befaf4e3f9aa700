"""The numbers that fit bounds and `multipleOf`. The arithmetic is in fractions, because toolgate's check is exact."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

from tools.mock.wire import Json

MOST_DECIMALS = 15


def numbers(rules: list[Json], is_integer: bool) -> Iterator[int | float]:
    """Whole numbers come first, beginning with the nearest to 1. Then come those with ever more decimals."""
    factors = [exact(rule["multipleOf"]) for rule in rules if rule.get("multipleOf")]
    for decimals in range(1 if is_integer else MOST_DECIMALS + 1):
        step = least_common_multiple([Fraction(1, 10**decimals), *factors])
        for count in counts(rules, step):
            value = count * step
            yield int(value) if value.denominator == 1 else float(value)


def exact(number: float) -> Fraction:
    """As it was written: 0.1 is a tenth, which the nearest float is not."""
    return Fraction(str(number))


def least_common_multiple(factors: list[Fraction]) -> Fraction:
    return Fraction(math.lcm(*(it.numerator for it in factors)), math.gcd(*(it.denominator for it in factors)))


def counts(rules: list[Json], step: Fraction) -> Iterator[int]:
    """The numbers of steps from zero that end within the bounds: upwards from the nearest to 1, and then downwards."""
    lows = [math.ceil(bound / step) for bound in bounds(rules, "minimum")]
    lows += [math.floor(bound / step) + 1 for bound in bounds(rules, "exclusiveMinimum")]
    highs = [math.floor(bound / step) for bound in bounds(rules, "maximum")]
    highs += [math.ceil(bound / step) - 1 for bound in bounds(rules, "exclusiveMaximum")]

    def is_within(count: int) -> bool:
        return all(count >= low for low in lows) and all(count <= high for high in highs)

    start = min([max([1, *lows]), *highs])
    yield from itertools.takewhile(is_within, itertools.count(start))
    yield from itertools.takewhile(is_within, itertools.count(start - 1, -1))


def bounds(rules: list[Json], keyword: str) -> Iterator[Fraction]:
    for rule in rules:
        bound = rule.get(keyword)
        # Draft 4 and OpenAPI 3.0 write `"minimum": 0, "exclusiveMinimum": true`.
        if bound is True:
            bound = rule.get(keyword.removeprefix("exclusive").lower())
        if isinstance(bound, int | float) and not isinstance(bound, bool):
            yield exact(bound)
