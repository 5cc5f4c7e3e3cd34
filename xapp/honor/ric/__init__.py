"""The interface to a near-RT RIC, and each platform behind it."""
