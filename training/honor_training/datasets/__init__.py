"""Traces as episodes to train on and to judge by."""
