"""Speed and skill, measured side by side. Run `python -m benchmarks`; docs/benchmarks.md has the figures."""
