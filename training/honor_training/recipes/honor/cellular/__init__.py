"""Training on cellular roads, where links and handovers can fail."""
