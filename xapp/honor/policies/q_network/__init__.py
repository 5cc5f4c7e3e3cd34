"""The policy `honor`: its features and its Q-network."""
