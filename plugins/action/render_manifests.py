from __future__ import annotations

import glob
import os
from typing import ClassVar

from ..module_utils._base import files
from ..module_utils._base.errors import CageError, Message
from ..module_utils._base.notes import Note
from ..module_utils._cluster.rollout import offline
from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._cluster.steps import render_gated
from ..module_utils._kube.api import Api
from ..plugin_utils._action import POLICY_OPTIONS, Result, Spec
from ..plugin_utils._cluster import CONNECTION_OPTIONS, ClusterAction
from ..plugin_utils._yaml import dump

_HEADER = "# Rendered by agentcage.fleet from the inventory; edits are overwritten.\n"


class ActionModule(ClusterAction):
    argument_spec: ClassVar[Spec] = {
        **POLICY_OPTIONS,
        **CONNECTION_OPTIONS,
        "dest": {"type": "path", "required": True},
        "gated": {"type": "bool", "default": False},
    }

    def act(self) -> Result:
        policy, folder = self.policy("cluster"), os.path.realpath(self.args["dest"])
        gated = render_gated.run(Rollout(Api(self._target()), policy, check_mode=True)) if self.args["gated"] else None
        rendered, notes = offline.render(policy, gated)
        notes += (note for note in policy.notes if policy.selects(str(note.team)))
        paths, diff = [], []
        for stem, objects in rendered.items():
            path, text = f"{folder}/{stem}.yaml", _HEADER + dump(*objects)
            before = files.peek(path, "/", largest=2**26).decode(errors="replace")
            if before and not before.startswith(_HEADER.strip()):
                raise CageError(
                    f"{path} was not rendered by the collection, and is left as it is",
                    "move that file away, and run ansible-playbook render.yml again",
                )
            paths.append(path)
            if before != text:
                diff.append({"before_header": path, "after_header": path, "before": before, "after": text})
                if not self._task.check_mode:
                    files.write(path, "/", text.encode(), 0o644)
        for name in sorted(glob.glob("*", root_dir=folder)):
            team = name.removesuffix(".yaml")
            if (
                team not in policy.on_track("cluster")
                and files.peek(f"{folder}/{name}", "/").startswith(_HEADER.encode())
                and not team.startswith("_")
            ):
                left = Message(
                    f"the team is no longer in the inventory, and {name} keeps its guards",
                    "delete that file once the team's pods are gone",
                )
                notes.append(Note("warning", str(left), team))
        return {**self.report(notes, diff), "files": paths}
