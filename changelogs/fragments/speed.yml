---
minor_changes:
  - A workstation's first run takes fewer round trips, and the audit takes several projects at once.
  - Validation and the report are faster for thousands of hosts.
