"""The live page, and the feeds that it reads: the xApp's own, a test bed's and a trace's."""
