"""The recipe `honor-paper`: Algorithm 1 and Table I as published."""
