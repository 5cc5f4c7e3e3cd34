"""E2SM-KPM indications, joined over the nodes' clocks."""
