---
# Example alerts on metrics.prom. Check them with: promtool check rules docs/alerts.yml
groups:
  - name: agentcage
    rules:
      - alert: AgentcageReportIsOld
        expr: time() - agentcage_report_timestamp_seconds > 26 * 3600 or absent(agentcage_report_timestamp_seconds)
        annotations: {summary: "No report was written for a day, so the other alerts say nothing."}
      - alert: AgentcageControlFailed
        expr: agentcage_control_hosts{state="failed"} > 0
        annotations: {summary: "{{ $labels.control }} has failed for {{ $labels.team }} on {{ $value }} hosts."}
      - alert: AgentcageEvidenceIsOld
        expr: agentcage_evidence_age_seconds > 1800
        annotations: {summary: "collect has not read the events of {{ $labels.team }} on {{ $labels.cluster }}."}
      - alert: AgentcageCallWasStopped
        expr: increase(agentcage_kills_total[1h]) > 0
        annotations: {summary: "Tetragon stopped a call of {{ $labels.team }} on {{ $labels.cluster }}."}
      - alert: AgentcageWaiverEnds
        expr: agentcage_exception_remaining_seconds / 86400 < 7
        annotations: {summary: "The {{ $labels.kind }} of {{ $labels.team }} for {{ $labels.what }} ends soon."}
      - alert: AgentcageTeamInQuarantine
        expr: agentcage_quarantined_hosts > 0
        annotations: {summary: "{{ $labels.team }} is in quarantine."}
