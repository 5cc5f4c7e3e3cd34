"""The `mmwave` scenario: the paper's highway on the user's own build of ns-O-RAN."""

from honor_sim.mmwave.tree import build_files

__all__ = ["build_files"]
