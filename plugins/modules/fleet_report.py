#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_report
short_description: Write the fleet's report as HTML, JSON and JUnit
version_added: 0.2.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Merges the saved results of M(agentcage.fleet.jail_verify) and M(agentcage.fleet.cluster_verify) with the whole
    inventory. It runs on the controller and reaches no host, so run it once.
  - Each variable named C(agentcage_results_*) is read as a list of packed results, as AWX's artifacts bring them.
options:
  dest:
    description: The folder for C(report.html), C(report.json) and C(junit.xml). Its folder C(results) is read.
    type: path
    required: true
  results:
    description: More result files, or folders of them.
    type: list
    elements: path
    default: []
  keep:
    description: Also write dated copies, under C(archive).
    type: bool
    default: false
attributes:
  check_mode:
    description: Builds the report, and writes nothing.
    support: full
  diff_mode:
    description: Has no changes to show.
    support: N/A
    details: A report changes nothing in the fleet, so writing one doesn't count as a change.
extends_documentation_fragment:
  - agentcage.fleet.verify.stale
"""

EXAMPLES = r"""
- name: Write the report, and keep a dated copy
  agentcage.fleet.fleet_report:
    dest: output
    keep: true
  run_once: true
"""

RETURN = r"""
path:
  description: The page.
  returned: success
  type: str
files:
  description: Every file written.
  returned: success
  type: list
  elements: str
artifact:
  description: For C(set_stats). It has C(counts), the first of C(attention), and C(files), each gzipped and in base64.
  returned: success
  type: dict
counts:
  description: How many controls, over all hosts and teams, are in each state.
  returned: success
  type: dict
silent:
  description: The hosts that didn't answer, or have no recent result.
  returned: success
  type: list
  elements: str
"""
