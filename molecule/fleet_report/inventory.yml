---
clusters:
  hosts:
    local:
  vars:
    cage_output: "{{ bed_folder }}/output"
    cage_team_payments:
      egress: [{cidr: 192.0.2.20, ports: ["443"]}]
      cluster:
        namespace: payments
        isolation: kata
        workloads: [{name: agent, image: "registry.example.org/agent:1"}]
