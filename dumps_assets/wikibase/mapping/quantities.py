"""Decimal numbers, and their conversion to standard units."""

import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal

_LONGEST = 127
_is_decimal = re.compile(r"[-+]?([1-9]\d*|0)(\.\d+)?", re.ASCII).fullmatch
_EXACT = Context(prec=4 * _LONGEST, rounding=ROUND_HALF_UP)


def decimal(stored: str) -> str:
    """The number with its sign, and never -0. Raises ValueError where Wikibase refuses it."""
    if len(stored) > _LONGEST or not _is_decimal(stored):
        raise ValueError("not a decimal number")
    digits = stored.lstrip("+-")
    return f"-{digits}" if stored[0] == "-" and digits.strip("0.") else f"+{digits}"


def _text(number: Decimal) -> str:
    return decimal(f"{number:+f}"[:_LONGEST].rstrip("."))


def _fraction_digits(number: str) -> int:
    return len(number.partition(".")[2])


def _round(number: str, exponent: int) -> str:
    if -exponent >= _fraction_digits(number):
        return number
    exact, step = Decimal(number), Decimal(f"1e{exponent}")
    if exponent > 0 and exact.copy_abs() < step:
        return "+0"
    return _text(_EXACT.quantize(exact, step))


def convert(numbers: tuple[str, ...], factor: str) -> tuple[str, ...]:
    """Multiply an amount, or an amount with its upper and lower bound, which then set its precision."""
    products = tuple(_text(_EXACT.multiply(Decimal(number), Decimal(factor))) for number in numbers)
    if len(products) == 1:
        return products
    amount, upper, lower = map(float, products)
    margin = min(amount - lower, upper - amount)
    exponent = math.floor(math.log10(margin + 5e-10)) if margin > 0 else -_fraction_digits(products[0])
    return tuple(_round(product, exponent) for product in products)
