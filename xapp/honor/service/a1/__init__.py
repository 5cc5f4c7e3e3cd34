"""A1 policies: what an operator or an rApp changes while the xApp runs."""
