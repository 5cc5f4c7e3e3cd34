"""Training between RSUs, where logs tell the loss and latency of packets."""
