"""Numbers and names in sentences."""


def counted(number: int, noun: str) -> str:
    """Such as "1 sample" or "1,359 samples"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(feature: str) -> str:
    """The end of a long lineage or sequence."""
    return feature if len(feature) <= 50 else f"...{feature[-47:]}"


def number_text(value: float) -> str:
    """To three significant digits, or as a whole number."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
