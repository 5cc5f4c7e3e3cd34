"""Shadowing, promoting and rolling back models."""
