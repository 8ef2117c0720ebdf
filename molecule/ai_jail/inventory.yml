---
workstations:
  hosts:
    laptop:
  vars:
    cage_users: [dev1]
