---
# Put your own hosts here, then run: ansible-playbook site.yml -i inventories/example --check --diff
workstations:
  hosts:
    laptop-1.example.org:
      cage_users: [dev1]
    shared-1.example.org:
      cage_users:
        - dev1 # gets all of this host's teams
        - {name: dev2, teams: [research]}

clusters:
  hosts:
    staging:
      cage_kubeconfig: ~/.kube/config
      cage_context: staging
    production:
      cage_kubeconfig: ~/.kube/config
      cage_context: production

# A team is a group. Its policy is in group_vars/<team>.yml, and its hosts are those that the policy goes to.
payments:
  hosts:
    laptop-1.example.org:
    shared-1.example.org:
    staging:
    production:

research:
  hosts:
    shared-1.example.org:
    staging:

# A recipe for a headless agent. It goes nowhere until you add a cluster here.
upgrades:
  hosts: {}
