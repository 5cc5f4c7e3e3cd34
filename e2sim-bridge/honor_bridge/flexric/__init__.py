"""The bridge's side of FlexRIC: a stand-in for it, and what our nodes need to join the real one."""
