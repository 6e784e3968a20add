"""Speed beside the fastest peer. Each module yields `Comparison`s from `comparisons(data)`."""
