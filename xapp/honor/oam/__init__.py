"""Operation and maintenance: HTTP, metrics, alarms, the doctor and the live page."""
