"""The seeds are kept apart, so that no policy is judged on traffic that it was fitted to."""

TRAINING_SEEDS = range(800)
TUNING_SEEDS = range(800, 1000)
REPORTING_SEEDS = range(1000, 1100)
