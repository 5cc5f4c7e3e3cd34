# A wide road on which up to two hundred fast vehicles share the RSUs.
road: {length_m: 1400, lane_speeds_kmh: [100, 110, 120, 140, 160, 180], arrival_window_s: 32}
capacity: 64
traffic: {rate_mbps: 0.5}
