# Vehicles that creep past shared RSUs.
road: {length_m: 600, lane_speeds_kmh: [10, 20, 40], arrival_window_s: 20}
rsus: {count: 4, spacing_m: 150}
capacity: 64
traffic: {rate_mbps: 0.5}
