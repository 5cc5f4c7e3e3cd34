"""What tells good policies from bad: QoS, the verdict and tuning."""
