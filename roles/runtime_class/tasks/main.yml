---
- name: Apply the runtime classes
  agentcage.fleet.runtime_class:
    teams: "{{ runtime_class_teams }}"
    only: "{{ runtime_class_only }}"
    fleet: "{{ runtime_class_fleet }}"
    kubeconfig: "{{ runtime_class_kubeconfig | default(omit, true) }}"
    context: "{{ runtime_class_context | default(omit, true) }}"
    defer_errors: "{{ runtime_class_defer_errors }}"
  register: runtime_class_result
