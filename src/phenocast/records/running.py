"""Each lab's current value, running mean and running maximum at every visit.

One pass with no sort. SQL's window functions give the same numbers and take several times as long.
"""

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel

# Results are summed as whole millionths, which is exact, so their order in the files changes nothing.
_SCALE = 1e6


@kernel
def running_labs(
    first_visit: Array,
    visit_day: Array,
    patient: Array,
    day: Array,
    lab: Array,
    value: Array,
    n_labs: int,
    current_days: int,
) -> Array:
    """Labs x (current, mean, maximum) x visits, with NaN where there is no result.

    Patient p's visits are `first_visit[p]` up to `first_visit[p + 1]`, in order of day. The current value
    is the highest on the newest day with a result, if that is at most `current_days` before the visit.
    """
    n_visits = len(visit_day)
    summaries = np.empty((n_labs, 3, n_visits))
    counts = np.zeros((n_labs, n_visits), np.int32)
    newest = np.empty((n_labs, n_visits), np.int32)

    for i in range(len(patient)):  # each result goes to the first visit that may know it
        visit, end = first_visit[patient[i]], first_visit[patient[i] + 1]
        last = end
        while visit < last:
            middle = (visit + last) // 2
            if visit_day[middle] < day[i]:
                visit = middle + 1
            else:
                last = middle
        if visit == end:
            continue
        j, result = lab[i], np.rint(value[i] * _SCALE)
        if counts[j, visit] == 0:
            summaries[j, 0, visit] = summaries[j, 1, visit] = summaries[j, 2, visit] = result
            newest[j, visit] = day[i]
        else:
            if day[i] > newest[j, visit] or (day[i] == newest[j, visit] and result > summaries[j, 0, visit]):
                summaries[j, 0, visit], newest[j, visit] = result, day[i]
            summaries[j, 1, visit] += result
            summaries[j, 2, visit] = max(summaries[j, 2, visit], result)
        counts[j, visit] += 1

    for j in range(n_labs):
        for p in range(len(first_visit) - 1):
            count, total, highest, current, current_day = 0, 0.0, -np.inf, np.nan, 0
            for visit in range(first_visit[p], first_visit[p + 1]):
                if counts[j, visit]:
                    count += counts[j, visit]
                    total += summaries[j, 1, visit]
                    highest = max(highest, summaries[j, 2, visit])
                    current, current_day = summaries[j, 0, visit], newest[j, visit]
                is_current = visit_day[visit] - current_day <= current_days
                summaries[j, 0, visit] = current / _SCALE if is_current else np.nan
                summaries[j, 1, visit] = np.rint(total / count) / _SCALE if count else np.nan
                summaries[j, 2, visit] = highest / _SCALE if count else np.nan
    return summaries
