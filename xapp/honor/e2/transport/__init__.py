"""What carries whole PDUs between two peers: SCTP, TCP where there is none, or memory."""
