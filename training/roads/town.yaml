# Macro cells whose line of sight comes and goes.
kind: macro
random_sites: {count: 12, spacing_m: [300, 700], offset_m: [30, 200]}
road: {lane_speeds_kmh: [50, 90]}
radio: {line_of_sight: mixed, measurement_noise_db: 0}
reports: {period_ms: 40, neighbours: 6, filter_k: 0, quality_filter_k: 0, events: false}
traffic: {background_load: 0.5}
