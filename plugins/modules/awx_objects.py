#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: awx_objects
short_description: Apply objects to AWX or Automation Controller
version_added: 0.2.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Creates or updates each object through the REST API, with its surveys, schedules, credentials, nodes and edges.
  - It marks its objects in their description. A marked template, workflow, schedule or execution environment that is
    no longer listed is deleted. An object without the mark is never changed.
options:
  objects:
    description:
      - Lists under C(execution_environments), C(credential_types), C(credentials), C(projects), C(inventories),
        C(job_templates) and C(workflow_job_templates).
      - An object has the API's own fields, and names other objects by name. The role C(awx_controller) has the
        collection's.
    type: dict
    required: true
  organization:
    description: The organization, which must exist.
    type: str
    default: Default
  owner:
    description: The name in the mark, so that two fleets can share an organization.
    type: str
    default: agentcage
  host:
    description: The URL of AWX. If blank, E(CONTROLLER_HOST).
    type: str
  oauth_token:
    description: A token. If blank, E(CONTROLLER_OAUTH_TOKEN).
    type: str
  username:
    description: Without a token, the user. If blank, E(CONTROLLER_USERNAME).
    type: str
  password:
    description: The user's password. If blank, E(CONTROLLER_PASSWORD).
    type: str
  validate_certs:
    description: Whether to verify the certificate. If left out, E(CONTROLLER_VERIFY_SSL), or else true.
    type: bool
extends_documentation_fragment:
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Register an execution environment
  agentcage.fleet.awx_objects:
    owner: images
    objects:
      execution_environments:
        - {name: cage, image: "registry.example.org/agentcage-ee:1"}
"""

RETURN = r"""
changes:
  description: Each thing that was created, updated or deleted.
  returned: when AWX answered
  type: list
  elements: str
"""
