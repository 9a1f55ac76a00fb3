"""The arithmetic of each operator, by family. `docs/stats.md` lists the same formulas."""
