# Small cells at street corners, where a signal can vanish at once.
kind: macro
random_sites: {count: 12, spacing_m: [200, 500], offset_m: [15, 120]}
road: {lane_speeds_kmh: [35, 80]}
radio: {environment: umi, line_of_sight: mixed, frequency_ghz: 2.1, measurement_noise_db: 0}
reports: {period_ms: 40, neighbours: 6, filter_k: 0, quality_filter_k: 0, events: false}
traffic: {background_load: 0.5}
