"""`python -m tests.differential FIRST_SEED COUNT` compares more models than the tests do."""

import sys

from tests.differential.comparing import compare

first, count = map(int, sys.argv[1:])
harms, counts = compare(range(first, first + count))
print(*harms, f"{len(harms)} harmed of {dict(counts)}", sep="\n")
sys.exit(bool(harms))
