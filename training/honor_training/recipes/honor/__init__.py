"""The recipe `honor`: learn the link from logs, then learn to steer by replaying them."""
