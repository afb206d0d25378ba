# For `promtool test rules`: each alert fires for what is ill, and for nothing else.
rule_files: [../../tools/metrics/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="omis", instance="gone"}', values: 1 0x20}
      - {series: 'omis_up{job="omis", instance="gone"}', values: 1 stale}
      - {series: 'up{job="other", instance="other"}', values: 0x20}
      - {series: 'omis_up{instance="alone"}', values: 0x20}
      - {series: 'omis_up{instance="partial"}', values: 1x20}
      - {series: 'omis_scrape_complete{instance="partial"}', values: 0x20}
      - {series: 'omis_node_up{node="forgotten"}', values: 1 0 0 0 stale}
      - {series: 'omis_node_up{node="back"}', values: 0x9 1x10}
      - {series: 'omis_rule_enabled{rule="off"}', values: 0x20}
      - {series: 'omis_rule_covered_jvms{rule="off"}', values: 0x20}
      - {series: 'omis_rule_enabled{rule="idle"}', values: 1x20}
      - {series: 'omis_rule_covered_jvms{rule="idle"}', values: 2 0x19}
      - {series: 'omis_rule_enabled{rule="redeployed"}', values: 1x20}
      - {series: 'omis_rule_covered_jvms{rule="redeployed"}', values: 2x14 0x5}
      - {series: 'omis_rule_dropped_total{rule="lossy"}', values: 0+1x20}
      - {series: 'omis_rule_dropped_total{rule="mended"}', values: 5x20}
      - {series: 'jvm_memory_used_bytes{area="heap", jvm_id="j_1"}', values: 95x20}
      - {series: 'jvm_memory_max_bytes{area="heap", jvm_id="j_1"}', values: 100x20}
      - {series: 'jvm_memory_used_bytes{area="heap", jvm_id="j_2"}', values: 95x11 20 95x8}
      - {series: 'jvm_memory_max_bytes{area="heap", jvm_id="j_2"}', values: 100x20}
      - {series: 'jvm_gc_collection_seconds_sum{gc="young", jvm_id="j_1"}', values: 0+9x20}
      - {series: 'jvm_gc_collection_seconds_sum{gc="old", jvm_id="j_1"}', values: 0+9x20}
      - {series: 'jvm_gc_collection_seconds_sum{gc="young", jvm_id="j_2"}', values: 0+9x20}
      - {series: 'omis_jvm_responding{jvm_id="j_1"}', values: 0x20}
      - {series: 'jvm_threads_deadlocked{jvm_id="j_1"}', values: 2x20}
      - {series: 'jvm_threads_deadlocked{job="other"}', values: 2x20}
      - {series: 'process_open_fds{jvm_id="j_1"}', values: 99x20}
      - {series: 'process_max_fds{jvm_id="j_1"}', values: 100x20}
      - {series: 'omis_jvm_cgroup_memory_bytes{jvm_id="j_1"}', values: 99x20}
      - {series: 'omis_jvm_cgroup_memory_max_bytes{jvm_id="j_1"}', values: 100x20}
    promql_expr_test:
      - expr: count without (alertstate, severity, job, area) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="OmisMetricsDown", instance="gone"}', value: 1}
          - {labels: '{alertname="OmisDaemonDown", instance="alone"}', value: 1}
          - {labels: '{alertname="OmisScrapeIncomplete", instance="partial"}', value: 1}
          - {labels: '{alertname="OmisNodeDown", node="forgotten"}', value: 1}
          - {labels: '{alertname="OmisRuleOff", rule="off"}', value: 1}
          - {labels: '{alertname="OmisRuleCoversNothing", rule="idle"}', value: 1}
          - {labels: '{alertname="OmisRuleLosingEvents", rule="lossy"}', value: 1}
          - {labels: '{alertname="JvmHeapNearlyFull", jvm_id="j_1"}', value: 1}
          - {labels: '{alertname="JvmGcOverhead", jvm_id="j_1"}', value: 1}
          - {labels: '{alertname="JvmNotResponding", jvm_id="j_1"}', value: 1}
          - {labels: '{alertname="JvmDeadlocked", jvm_id="j_1"}', value: 1}
          - {labels: '{alertname="JvmDescriptorsNearLimit", jvm_id="j_1"}', value: 1}
          - {labels: '{alertname="JvmNearMemoryLimit", jvm_id="j_1"}', value: 1}
