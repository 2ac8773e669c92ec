# A Prometheus rule file. Every replica reports the same fleet, so each rule takes the greatest of them.
groups:
  - name: sluice
    rules:
      - alert: SluiceRolloutHalted
        expr: max by (job, namespace, change) (sluice_rollouts_halted) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.change }} has halted"
          description: "To see why: sluice status {{ $labels.change }}"
      # A stalled cluster is at work for a moment at each retry, which must not start the 15 minutes anew.
      - alert: SluiceRolloutStalled
        expr: >-
          max by (job, namespace, change) (max_over_time(sluice_deliveries{state="Stalled"}[2m])) > 0
          or max by (job, namespace, change) (sluice_stages_blocked) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.change }} is stalled or blocked"
          description: "To see what it waits for: sluice status {{ $labels.change }}"
      # A cluster that flaps is healthy for moments, which must neither start the 15 minutes anew nor end the alert.
      - alert: SluiceClustersDegraded
        expr: max by (job, namespace, change) (max_over_time(sluice_deliveries_degraded[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Clusters on which {{ $labels.change }} has failed or is unhealthy: {{ $value }}"
          description: "To see where and why: sluice status {{ $labels.change }}"
      - alert: SluiceRolloutPausedForLong
        expr: max by (job, namespace, change) (sluice_rollouts{state="Paused"}) > 0 unless on (job, namespace) sluice_all_paused_seconds > 0
        for: 24h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.change }} has been paused for a day"
          description: "To continue: sluice resume {{ $labels.change }}"
      - alert: SluiceClusterPausedForLong
        expr: max by (job, namespace) (sluice_longest_cluster_pause_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: "A cluster has been paused for {{ $value | humanizeDuration }}"
          description: "To see which cluster, and the revisions that it has missed: sluice status"
      - alert: SluiceAllPausedForLong
        expr: max by (job, namespace) (sluice_all_paused_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: "Everything has been paused for {{ $value | humanizeDuration }}"
          description: "To continue: sluice resume --all"
      - alert: SluiceClustersUnreachable
        expr: max by (job, namespace) (sluice_clusters_unreachable) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Unreachable clusters: {{ $value }}"
          description: "To see which: sluice get clusters"
      - alert: SluiceClustersUnowned
        expr: max by (job, namespace) (sluice_clusters_unowned) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Clusters on which no replica works: {{ $value }}"
          description: "Their health is unknown, and their rollouts wait. To see which, and their last owner: sluice get clusters"
      - alert: SluiceReplicaWithoutClusters
        expr: sluice_clusters_owned == 0 and on (job, namespace) max by (job, namespace) (sluice_clusters_owned) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A replica takes no share of the clusters
          description: It may be unable to connect to the leader. See its log.
      - alert: SluiceDrift
        expr: max by (job, namespace, change) (sluice_deliveries_drifted) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Clusters on which {{ $labels.change }} has drifted: {{ $value }}"
          description: "To see where: sluice status {{ $labels.change }}"
      - alert: SluiceNotificationsFailing
        expr: max by (job, namespace) (sluice_notifiers_failing) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Notifications cannot be delivered
          description: "To see why: sluice get notifiers"
      - alert: SluiceSourceFailing
        expr: max by (job, namespace) (sluice_sources_failing) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A Source cannot read or apply its newest commit
          description: "To see why: sluice get sources"
      - alert: SluiceNotDriving
        expr: max by (job, namespace) (sluice_driving) == 0 or absent(sluice_driving)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Sluice controller is running
          description: No rollout moves, no drift is repaired and no notification is sent. See the log of sluice serve.
