# For `promtool test rules`: a healthy xApp raises nothing, and each fault raises its own alert.
rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'up{job="j",instance="a"}', values: 1x30}
      - {series: 'up{job="j",instance="not-ours"}', values: 0x30}
      - {series: 'honor_decide_only{job="j",instance="a"}', values: 0x30}
      - {series: 'honor_vehicles{job="j",instance="a"}', values: 4x30}
      - {series: 'honor_slots_total{job="j",instance="a",outcome="decided"}', values: 0+599x30}
      - {series: 'honor_slots_total{job="j",instance="a",outcome="skipped"}', values: 0+1x30}
      - {series: 'honor_report_age_seconds{job="j",instance="a",node="n"}', values: 0.1x30}
      - {series: 'honor_node_steered{job="j",instance="a",node="n"}', values: 1x30}
      - {series: 'honor_node_steered{job="j",instance="a",node="off-road"}', values: 0x30}
      - {series: 'honor_decision_seconds_bucket{job="j",instance="a",le="0.1"}', values: 0+598x30}
      - {series: 'honor_decision_seconds_bucket{job="j",instance="a",le="+Inf"}', values: 0+599x30}
      - {series: 'honor_controls_total{job="j",instance="a",outcome="sent"}', values: 0+40x30}
      - {series: 'honor_controls_total{job="j",instance="a",outcome="failed"}', values: 0+1x30}
      - {series: 'honor_handovers_total{job="j",instance="a",outcome="confirmed"}', values: 0+38x30}
      - {series: 'honor_handovers_total{job="j",instance="a",outcome="timed_out"}', values: 0+1x30}
      - {series: 'honor_fallbacks_total{job="j",instance="a",reason="failing_link"}', values: 0+20x30}
      - {series: 'honor_unrecorded_slots_total{job="j",instance="a"}', values: 0x30}
      - {series: 'honor_problem{job="j",instance="a",topic="fallback"}', values: 1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: sick
    interval: 1m
    input_series:
      - {series: 'honor_decide_only{job="j",instance="a"}', values: 0x30}
      - {series: 'honor_vehicles{job="j",instance="a"}', values: 4x30}
      - {series: 'honor_slots_total{job="j",instance="a",outcome="decided"}', values: 0+500x30}
      - {series: 'honor_slots_total{job="j",instance="a",outcome="skipped"}', values: 0+100x30}
      - {series: 'honor_slots_total{job="j",instance="idle",outcome="decided"}', values: 7x30}
      - {series: 'honor_report_age_seconds{job="j",instance="a",node="n"}', values: 0+60x30}
      - {series: 'honor_node_steered{job="j",instance="a",node="m"}', values: 1 1 stale}
      - {series: 'honor_decision_seconds_bucket{job="j",instance="a",le="0.1"}', values: 0+400x30}
      - {series: 'honor_decision_seconds_bucket{job="j",instance="a",le="0.25"}', values: 0+500x30}
      - {series: 'honor_decision_seconds_bucket{job="j",instance="a",le="+Inf"}', values: 0+500x30}
      - {series: 'honor_controls_total{job="j",instance="a",outcome="sent"}', values: 0+40x30}
      - {series: 'honor_controls_total{job="j",instance="a",outcome="lost"}', values: 0+10x30}
      - {series: 'honor_handovers_total{job="j",instance="a",outcome="confirmed"}', values: 0+20x30}
      - {series: 'honor_handovers_total{job="j",instance="a",outcome="timed_out"}', values: 0+10x30}
      - {series: 'honor_fallbacks_total{job="j",instance="a",reason="unfamiliar_input"}', values: 0+500x30}
      - {series: 'honor_unrecorded_slots_total{job="j",instance="a"}', values: 0+600x30}
      - {series: 'honor_problem{job="j",instance="a",topic="Redis"}', values: 1x30}
      - {series: 'honor_problem{job="j",instance="a",topic="bouncing"}', values: _x27 1 stale}
      - {series: 'honor_problem{job="j",instance="a",topic="decision"}', values: 1x30}
      - {series: 'honor_problem{job="j",instance="a",topic="overload"}', values: _x27 1 stale}
      - {series: 'honor_problem{job="j",instance="a",topic="unmade handovers"}', values: 1x30}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HonorNotDeciding"}', value: 1}
          - {labels: '{alertname="HonorNodeSilent"}', value: 1}
          - {labels: '{alertname="HonorNodeGone"}', value: 1}
          - {labels: '{alertname="HonorSlotsLost"}', value: 1}
          - {labels: '{alertname="HonorSlowDecisions"}', value: 1}
          - {labels: '{alertname="HonorControlsFailing"}', value: 1}
          - {labels: '{alertname="HonorHandoversNotMade"}', value: 1}
          - {labels: '{alertname="HonorFallingBack"}', value: 1}
          - {labels: '{alertname="HonorRecordingLost"}', value: 1}
          - {labels: '{alertname="HonorSteeringHarms"}', value: 1}
          - {labels: '{alertname="HonorOverloaded"}', value: 1}
          - {labels: '{alertname="HonorPolicyFailing"}', value: 1}
          - {labels: '{alertname="HonorUesHeldBack"}', value: 1}
          - {labels: '{alertname="HonorProblem"}', value: 1}

  - name: dead
    interval: 1m
    input_series:
      - {series: 'up{job="j",instance="a"}', values: 1 1 0x28}
      - {series: 'honor_decide_only{job="j",instance="a"}', values: 0 0 stale}
      - {series: 'honor_node_steered{job="j",instance="a",node="n"}', values: 1 1 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HonorDown"}', value: 1}
          - {labels: '{alertname="HonorAbsent"}', value: 1}
