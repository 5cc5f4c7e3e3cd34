# Distant sites, weak signals and fast cars.
kind: macro
random_sites: {count: 6, spacing_m: [1200, 2500], offset_m: [50, 500]}
road: {lane_speeds_kmh: [100, 150]}
radio: {environment: rma, vehicle_loss_db: 9, measurement_noise_db: 0}
reports: {period_ms: 40, neighbours: 6, filter_k: 0, quality_filter_k: 0, events: false}
