"""The RRC layer that `macro` and `recorded` share: reports, handovers and failures."""
