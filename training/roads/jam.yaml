# A queue that puts up to a hundred UEs on a cell.
kind: macro
random_sites: {count: 5, spacing_m: [400, 1000], offset_m: [30, 250]}
road: {jam: {length_m: 900, speed_kmh: 8}, duration_s: 30}
radio: {measurement_noise_db: 0}
reports: {period_ms: 40, neighbours: 6, filter_k: 0, quality_filter_k: 0, events: false}
