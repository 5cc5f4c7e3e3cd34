# Prometheus alert rules for the HONOR xApp. See docs/monitoring.md.
groups:
  - name: honor
    rules:
      - alert: HonorDown
        # Whatever its job is called: a target that was the xApp, and no longer answers.
        # The OSC's K release ships Prometheus 2.18, which has no `present_over_time`.
        expr: up == 0 and on (job, instance) count_over_time(honor_decide_only[1d])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Nothing steers the road. Read the xApp's log.

      - alert: HonorAbsent
        expr: absent(honor_decide_only)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No HONOR xApp is scraped
          description: Its pod is gone, or Prometheus no longer finds it.

      - alert: HonorNotDeciding
        expr: rate(honor_slots_total{outcome="decided"}[5m]) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has decided no slot for five minutes"
          description: It has no reports or no policy. Run `honor doctor`.

      - alert: HonorNodeSilent
        expr: honor_report_age_seconds > 10
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has not reported for {{ $value | humanizeDuration }}"
          description: Its cells are neither source nor target. Run `honor doctor`.

      - alert: HonorNodeGone
        # A node that disconnects has no report age.
        expr: |
          (max_over_time(honor_node_steered[1h]) == 1 unless honor_node_steered == 1)
            and on (job, instance) honor_decide_only
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} was steered within the last hour, and is not now"
          description: It has disconnected or is refused. Run `honor doctor`.

      - alert: HonorSlotsLost
        expr: |
          sum without (outcome) (rate(honor_slots_total{outcome=~"skipped|failed"}[5m]))
            / sum without (outcome) (rate(honor_slots_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not decide {{ $value | humanizePercentage }} of its slots"
          description: It lacks CPU, or its policy raises.

      - alert: HonorSlowDecisions
        # For a report period of 100 ms.
        expr: histogram_quantile(0.99, rate(honor_decision_seconds_bucket[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One decision in a hundred takes over {{ $value | humanizeDuration }}"
          description: The xApp lacks CPU, or waits for a late node.

      - alert: HonorControlsFailing
        expr: |
          sum without (outcome) (increase(honor_controls_total{outcome=~"failed|lost"}[10m]))
            > 2 + 0.1 * sum without (outcome) (increase(honor_controls_total{outcome="sent"}[10m]))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the controls of {{ $labels.instance }} are refused or lost"
          description: The xApp's log has each cause.

      - alert: HonorHandoversNotMade
        expr: |
          sum without (outcome) (increase(honor_handovers_total{outcome=~"timed_out|diverted"}[10m]))
            > 2 + 0.1 * sum without (outcome) (increase(honor_handovers_total{outcome!="withheld"}[10m]))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The reports do not show over a tenth of the handovers of {{ $labels.instance }}"
          description: The nodes ignore controls, or something else steers too.

      - alert: HonorFallingBack
        # In vehicle-slots. The mean number of vehicles is a sample, so this is an estimate.
        expr: |
          sum without (reason) (increase(honor_fallbacks_total[15m]))
            > 50 + 0.05 * avg_over_time(honor_vehicles[15m])
              * ignoring (outcome) increase(honor_slots_total{outcome="decided"}[15m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A rule decides in place of the model for over 5% of the traffic of {{ $labels.instance }}"
          description: The model does not fit this road. Check the SINR's unit, then retrain.

      - alert: HonorRecordingLost
        expr: increase(honor_unrecorded_slots_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loses slots from its trace"
          description: The disk is full or stalls. Steering goes on.

      - alert: HonorSteeringHarms
        # The guard holds a cell for 10 s at first, so the alarm comes and goes.
        expr: max_over_time(honor_problem{topic=~"bouncing|failing links"}[5m]) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has handed cells to the A3 rule: {{ $labels.topic }}"
          description: The policy did harm there. Run `honor doctor`, which names the cells.

      - alert: HonorOverloaded
        expr: max_over_time(honor_problem{topic="overload"}[5m]) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot keep up, and sheds UEs"
          description: Give it a faster core or a longer period, or split its nodes.

      - alert: HonorPolicyFailing
        expr: max_over_time(honor_problem{topic="decision"}[5m]) == 1
        labels: {severity: warning}
        annotations:
          summary: "The policy of {{ $labels.instance }} fails, and the A3 rule decides"
          description: The xApp's log has the traceback.

      - alert: HonorUesHeldBack
        expr: honor_problem{topic=~"dropped moves|unmade handovers|unmeasured UEs|overfull cells|undrained cells|unmet preferences"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot move some UEs: {{ $labels.topic }}"
          description: Run `honor doctor`, and see docs/troubleshooting.md.

      - alert: HonorProblem
        expr: honor_problem{topic!~"overload|fallback|bouncing|failing links|decision|dropped moves|unmade handovers|unmeasured UEs|overfull cells|undrained cells|unmet preferences"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a problem with {{ $labels.topic }}"
          description: Its text is on the live page and in /ric/v1/status.
