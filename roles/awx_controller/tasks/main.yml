---
- name: Require what has no default
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.fix }} Nothing was changed."
    quiet: true
  loop:
    - holds: "{{ awx_controller_scm_url | length > 0 }}"
      fix: "cage_awx_scm_url is blank. Fix: name the git repository."
    - holds: "{{ awx_controller_image | length > 0 }}"
      fix: "cage_awx_image is blank. Fix: build execution-environment.yml, and name the image."
    - holds: "{{ (awx_controller_inventory | length > 0) != (awx_controller_inventory_path | length > 0) }}"
      fix: "cage_awx_inventory: the jobs need exactly one inventory. Fix: set either cage_awx_inventory or cage_awx_inventory_path."
    - holds: "{{ awx_controller_schedules | difference(__awx_controller_default_rules) | length == 0 }}"
      fix: "cage_awx_schedules has an unknown key. Fix: use collect, drift or audit."
  loop_control:
    label: "{{ item.fix.split() | first }}"

- name: Apply the objects
  agentcage.fleet.awx_objects:
    organization: "{{ awx_controller_organization }}"
    owner: "{{ awx_controller_prefix }}"
    objects: "{{ __awx_controller_objects }}"
  register: awx_controller_result
