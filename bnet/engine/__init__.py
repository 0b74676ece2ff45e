"""Variable elimination on integers and arrays. It knows no names, graphs or frames.

A question is pruned (`prune`), ordered (`order`, `planner`) and fixed as a `plan`, which NumPy runs
(`dense`) or numba does (`compiled`). `engine.Engine` is the way in, and `rows` for many cases at once.
"""
