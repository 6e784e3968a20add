"""Numbers and names in sentences."""


def counted(number: int, noun: str) -> str:
    """Such as "1 sample" or "1,359 samples"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(feature: str) -> str:
    """The end of a long lineage or sequence."""
    return feature if len(feature) <= 50 else f"...{feature[-47:]}"
