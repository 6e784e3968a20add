"""Each listed lab's current value, running mean and running maximum at every visit, with no sort."""

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel
from phenocast.records.timeline import DAY, SECONDS, SHIFT

# Results are summed as whole millionths, which is exact, so their order in the files changes nothing.
_SCALE = 1e6


@kernel
def running_labs(
    first_visit: Array,
    visits: Array,
    keys: Array,
    lab: Array,
    value: Array,
    n_labs: int,
    current_seconds: int,
) -> Array:
    """Labs x (current, mean, maximum) x visits, with NaN where there is no result.

    Patient p's visits are `first_visit[p]` up to `first_visit[p + 1]`, in order. The current value is the
    highest at the newest moment with a result, if that is at most `current_seconds` before the visit's day.
    """
    n_visits = len(visits)
    summaries = np.empty((n_labs, 3, n_visits))
    counts = np.zeros((n_labs, n_visits), np.int32)
    newest = np.empty((n_labs, n_visits), np.int64)

    visit = end = 0
    for i in range(len(keys)):  # each result goes to the first visit that may know it
        key = keys[i]
        if i == 0 or key != keys[i - 1]:
            visit, end = first_visit[key >> SHIFT], first_visit[(key >> SHIFT) + 1]
            last = end
            while visit < last:
                middle = (visit + last) // 2
                if visits[middle] < key:
                    visit = middle + 1
                else:
                    last = middle
        if visit == end:
            continue
        j, result = lab[i], np.rint(value[i] * _SCALE)
        if counts[j, visit] == 0:
            summaries[j, 0, visit] = summaries[j, 1, visit] = summaries[j, 2, visit] = result
            newest[j, visit] = key
        else:
            if key > newest[j, visit] or (key == newest[j, visit] and result > summaries[j, 0, visit]):
                summaries[j, 0, visit], newest[j, visit] = result, key
            summaries[j, 1, visit] += result
            summaries[j, 2, visit] = max(summaries[j, 2, visit], result)
        counts[j, visit] += 1

    oldest_current = visits - (visits & SECONDS) % DAY - current_seconds
    for j in range(n_labs):
        for p in range(len(first_visit) - 1):
            count, total, highest, current_key = 0, 0.0, -np.inf, 0
            current = mean = maximum = np.nan
            for visit in range(first_visit[p], first_visit[p + 1]):
                if counts[j, visit]:
                    count += counts[j, visit]
                    total += summaries[j, 1, visit]
                    highest = max(highest, summaries[j, 2, visit])
                    current, current_key = summaries[j, 0, visit] / _SCALE, newest[j, visit]
                    mean, maximum = np.rint(total / count) / _SCALE, highest / _SCALE
                summaries[j, 0, visit] = current if current_key >= oldest_current[visit] else np.nan
                summaries[j, 1, visit], summaries[j, 2, visit] = mean, maximum
    return summaries
