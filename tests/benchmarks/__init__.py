"""Speed and memory, side by side with other libraries. docs/performance.md describes the method."""
