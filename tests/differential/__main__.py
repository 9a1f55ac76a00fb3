"""`python -m tests.differential FIRST_SEED COUNT` goes on until that many models have loaded."""

import gc
import sys
from collections import Counter

from tests.differential.operations import OPERATIONS, compare

BATCH = 250

seed, wanted = map(int, sys.argv[1:])
gc.set_threshold(100_000)
harmed, totals = 0, Counter()
while totals["loaded"] < wanted:
    harms, counts = compare(range(seed, seed + BATCH))
    seed, harmed, totals = seed + BATCH, harmed + len(harms), totals + counts
    print(*harms, f"Below seed {seed}: {harmed} harmed of {totals['loaded']}", sep="\n", flush=True)
for name in (operation.__name__ for operation in OPERATIONS):
    print(name, {outcome: totals[name, outcome] for outcome in ("kept", "harmed", "refused", "idle")})
sys.exit(bool(harmed))
