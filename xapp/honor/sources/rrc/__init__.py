"""RRC MeasurementReports from any of their ways, joined into one stream of Snapshots."""
