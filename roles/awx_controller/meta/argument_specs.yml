---
argument_specs:
  main:
    short_description: Create the collection's project, templates, workflows and schedules in AWX
    description:
      - Applies the objects through AWX's REST API, at E(CONTROLLER_HOST) with E(CONTROLLER_OAUTH_TOKEN).
      - It leaves its result in C(awx_controller_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role awx_controller
        hosts: localhost
        gather_facts: false
        roles:
          - role: agentcage.fleet.awx_controller
            awx_controller_scm_url: https://git.example.org/cage.git
            awx_controller_inventory_path: inventories/example
            awx_controller_image: registry.example.org/agentcage-ee:1
    options:
      awx_controller_organization:
        description: The organization, which must exist. Follows C(cage_awx_organization).
        type: str
      awx_controller_prefix:
        description: What every name starts with. Follows C(cage_awx_prefix).
        type: str
      awx_controller_scm_url:
        description: The git repository with the collection. Required. Follows C(cage_awx_scm_url).
        type: str
      awx_controller_scm_branch:
        description: Its branch or tag. Follows C(cage_awx_scm_branch).
        type: str
      awx_controller_scm_credential:
        description: The name of a credential for it. Follows C(cage_awx_scm_credential).
        type: str
      awx_controller_inventory:
        description: The name of an inventory that AWX has. Give this or the inventory's path. Follows C(cage_awx_inventory).
        type: str
      awx_controller_inventory_path:
        description: The path of an inventory in the repository, for AWX to import. Follows C(cage_awx_inventory_path).
        type: str
      awx_controller_image:
        description: The execution environment's image. Required. Follows C(cage_awx_image).
        type: str
      awx_controller_credentials:
        description: The names of machine and vault credentials for the jobs. Follows C(cage_awx_credentials).
        type: raw
      awx_controller_kubeconfig:
        description: The kubeconfig's text. If blank, the credential keeps what was typed into AWX. Follows C(cage_awx_kubeconfig).
        type: raw
      awx_controller_slices:
        description: Into how many jobs the workstations are sliced. Follows C(cage_awx_slices).
        type: int
      awx_controller_schedules:
        description: RRULEs in place of the defaults, under C(collect), C(drift) and C(audit). A blank one deletes that schedule. Follows C(cage_awx_schedules).
        type: dict
