"""The O-RAN Software Community's RIC: RMR, and its services' REST interfaces."""
