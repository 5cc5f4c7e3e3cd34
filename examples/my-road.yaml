# A made-up road past three sites. docs/macro.md lists every setting.
kind: macro
sites: sites.csv
a3: a3[offset_db=2;hysteresis_db=1;ttt_ms=160;filter_k=4]  # what the network runs today
reports: ocudu  # or oai
road: {duration_s: 20}
