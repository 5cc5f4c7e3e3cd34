# Macro cells with enough traffic that their UEs compete.
kind: macro
random_sites: {count: 8, spacing_m: [400, 1000], offset_m: [30, 250]}
road: {lane_speeds_kmh: [90, 130], duration_s: 30}
radio: {measurement_noise_db: 0}
reports: {period_ms: 40, neighbours: 6, filter_k: 0, quality_filter_k: 0, events: false}
