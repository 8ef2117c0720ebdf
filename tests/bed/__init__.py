"""Real parts to run the collection against: a control plane and disposable workstations."""
