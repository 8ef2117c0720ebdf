---
# What every scenario shares. A scenario's own inventory.yml names its hosts, and the bed starts those.
driver:
  name: default
prerun: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
    connection:
      pipelining: true
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/inventory.yml
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
    side_effect: ../shared/fingerprint.yml
scenario:
  # The side effect runs twice: it notes the state of the bed, then finds it unchanged by the check.
  test_sequence: [create, prepare, side_effect, check, side_effect, converge, idempotence, verify, destroy]
