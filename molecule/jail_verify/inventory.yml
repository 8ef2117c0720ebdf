---
workstations:
  hosts:
    laptop:
  vars:
    cage_users: [dev1]
    cage_output: "{{ bed_folder }}/output"
    cage_team_payments:
      egress: [packages.example.org]
      workstation:
        commands: {deny: [kubectl delete]}
        projects: [{path: ~/src/app, mask: [.env]}]
