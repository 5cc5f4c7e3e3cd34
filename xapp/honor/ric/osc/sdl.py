"""The key layout of the RIC's shared data layer (SDL) in Redis."""

RNIB_NAMESPACE = "e2Manager"


def sdl_key(namespace: str, name: str) -> str:
    """The Redis name of a key, group or channel. The braces keep a namespace on one shard."""
    return f"{{{namespace}}},{name}"
