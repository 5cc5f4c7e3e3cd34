"""Where reports and events come from."""
