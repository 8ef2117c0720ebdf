---
major_changes:
  - >-
    ``quarantine`` stops a team on every cluster and workstation, and ``release`` restores its cage.
    ``cage_quarantined`` carries the order to laptops that pull.
  - >-
    With ``cage_events_dest``, ``collect`` delivers every kill, refusal, stage change, waiver, quarantine and change of
    a control as an OCSF event, at least once.
  - "``plan`` says what a change to the inventory opens and closes, as Markdown and JSON."
minor_changes:
  - "``report`` also writes and delivers ``metrics.prom``. ``docs/alerts.yml`` has example rules."
  - >-
    ``render`` with ``cage_render_gated`` includes the policies that the gate has passed. Without it, a team at enforce
    gets a warning.
  - >-
    An error in one team's policy no longer stops a run that ``cage_only`` limits to another, unless the two collide.
security_fixes:
  - A map that would expose ``~/.local/state/agentcage/names``, such as ``~/.local/state``, is refused.
