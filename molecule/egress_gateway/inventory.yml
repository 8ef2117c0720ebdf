---
clusters:
  hosts:
    local:
  vars:
    cage_upstream_proxy: http://corp:the-password@proxy.example.org:3128
    cage_team_payments:
      egress:
        - "*.pkg.example.org"
        - {host: git.example.org, git: {push: [payments/agent-fork]}}
      cluster:
        namespace: payments
        gateway: true
