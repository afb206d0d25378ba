# Alert rules for `omis metrics`. List this file under rule_files; docs/prometheus.md says what each is for.
groups:
  - name: omis
    rules:
      # Prometheus's own `up` has no mark of omis, so a target is known by what it has served.
      - alert: OmisMetricsDown
        expr: up == 0 and on (job, instance) last_over_time(omis_up[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "omis metrics at {{ $labels.instance }} cannot be scraped"
          description: "No JVM behind it is watched. Check that `omis metrics --listen` runs."
      - alert: OmisDaemonDown
        expr: omis_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "omis metrics at {{ $labels.instance }} cannot reach its daemon"
          description: "No JVM behind it is watched. Its standard error has the cause."
      # The NDU forgets a node after a while, and the alert outlasts that.
      - alert: OmisNodeDown
        expr: last_over_time(omis_node_up[6h]) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Node {{ $labels.node }} does not answer"
          description: "Its JVMs are not watched. Check the host, its NLM and the network."
      - alert: OmisScrapeIncomplete
        expr: omis_scrape_complete == 0 and omis_up == 1 unless on (job, instance) omis_node_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Scrapes of {{ $labels.instance }} are partial"
          description: "The standard error of omis metrics says what is missing."
      - alert: OmisRuleOff
        expr: omis_rule_enabled == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} is disabled or broken"
          description: "Run `omis rules show {{ $labels.rule }}`."
      - alert: OmisRuleCoversNothing
        expr: omis_rule_covered_jvms == 0 and omis_rule_enabled == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} covers no JVM"
          description: "Its JVMs have ended, been detached or renamed, or lack what it names. Run `omis rules show {{ $labels.rule }}`."
      - alert: OmisRuleLosingEvents
        expr: increase(omis_rule_dropped_total[10m]) > 0 or omis_rule_writable == 0
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} is losing events"
          description: "Run `omis rules show {{ $labels.rule }}`, and check the NDU's disk."

  # Each asks for jvm_id, and so leaves alone the same metrics from other exporters.
  - name: omis-jvms
    rules:
      # Use counts garbage, so it is the lowest point that tells.
      - alert: JvmHeapNearlyFull
        expr: >-
          min_over_time(jvm_memory_used_bytes{area="heap", jvm_id!=""}[10m])
          / (jvm_memory_max_bytes{area="heap"} > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The heap of {{ $labels.jvm }} on {{ $labels.node }} stays {{ $value | humanizePercentage }} full"
          description: "Run `omis heap --growth 30s {{ $labels.jvm_id }}`."
      - alert: JvmGcOverhead
        expr: sum without (gc) (rate(jvm_gc_collection_seconds_sum{jvm_id!=""}[5m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} on {{ $labels.node }} pauses {{ $value | humanizePercentage }} of its time to collect"
          description: "Run `omis doctor {{ $labels.jvm_id }}`."
      - alert: JvmNotResponding
        expr: omis_jvm_responding == 0 or omis_jvm_stopped == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.jvm }} on {{ $labels.node }} is stopped or stuck"
          description: "Run `omis doctor {{ $labels.jvm_id }}`."
      # It needs `omis metrics --full`.
      - alert: JvmDeadlocked
        expr: jvm_threads_deadlocked{jvm_id!=""} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} threads of {{ $labels.jvm }} on {{ $labels.node }} are deadlocked"
          description: "Run `omis deadlocks`."
      - alert: JvmDescriptorsNearLimit
        expr: process_open_fds{jvm_id!=""} / (process_max_fds > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} on {{ $labels.node }} uses {{ $value | humanizePercentage }} of its file descriptors"
          description: "Look for a leak of files or sockets, or raise the limit."
      - alert: JvmNearMemoryLimit
        expr: omis_jvm_cgroup_memory_bytes / omis_jvm_cgroup_memory_max_bytes > 0.95
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} on {{ $labels.node }} is at {{ $value | humanizePercentage }} of its cgroup's memory"
          description: "The kernel kills it at the limit. Run `omis ':jvm_get_footprint([{{ $labels.jvm_id }}])'`."
