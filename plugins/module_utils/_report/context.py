"""What an auditor needs beside the results: what each control is, what stays open, and the ENS measures."""

from __future__ import annotations

from .._controls.trials import Control
from .document import EnsMeasure

# On a workstation, and in a cluster.
MEANINGS: dict[Control, tuple[str, str]] = {
    "filesystem": ("Only the project is writable, and the home is empty.", "The root is read-only."),
    "egress": ("Only the team's hosts can be reached.", "The network is denied by default; Tetragon stops what tries."),
    "secrets": (
        "Credential folders and variables are absent.",
        "No token is mounted; Tetragon guards the secret paths.",
    ),
    "kernel": ("Landlock and seccomp are a second barrier.", "Pods run under Kata or gVisor."),
    "no_escape": ("The whole agent runs inside the jail.", "Pods have no privileges, capabilities or hostPath."),
    "no_push": ("The jail holds no credential to push with.", "The agent's ServiceAccount can change nothing."),
    "tenants": ("Each user's and project's policy is its own.", "No traffic comes in from other teams."),
    "visibility": (
        "The launchers record each name that is asked for, and the audit shows the real mounts.",
        "Tetragon's events arrive from every node, and a gateway records names.",
    ),
}

OPEN_RISKS = {
    "Prompt injection": "No sandbox stops an agent from being talked into harm. The cage only bounds what it can do.",
    "Exfiltration through an allowed host": (
        "Whatever the agent can read can leave through its model's API, any other allowed host or, in a cluster, DNS."
    ),
    "A developer who skips the jail": (
        "An agent started by its full path, or an editor's own agent, runs outside the jail and leaves no trace here."
    ),
}

ENS_NOTICE = (
    "Measures of Spain's Esquema Nacional de Seguridad (Real Decreto 311/2022, Anexo II) that these results can serve "
    "as evidence for. The mapping is this collection's own. It is not a claim of conformity, which only an "
    "audit can establish."
)
# The decree's id and title, the controls, and what else in the report bears on it.
_ENS = (
    ("op.acc.2", "Requisitos de acceso", "secrets", ""),
    ("op.acc.3", "Segregación de funciones y tareas", "no_push", "Who promoted what"),
    ("op.acc.4", "Proceso de gestión de derechos de acceso", "no_escape no_push", ""),
    ("op.exp.2", "Configuración de seguridad", "filesystem kernel no_escape", ""),
    ("op.exp.3", "Gestión de la configuración de seguridad", "", "Drift"),
    ("op.exp.5", "Gestión de cambios", "", "Stages, and who promoted what"),
    ("op.exp.6", "Protección frente a código dañino", "filesystem kernel no_escape", "Containment only: in part"),
    ("op.exp.8", "Registro de la actividad", "visibility", "Clusters, and only if events are shipped off the node"),
    ("op.mon.1", "Detección de intrusión", "visibility", "Clusters; under Kata or gVisor only the gateway's names"),
    ("op.mon.2", "Sistema de métricas", "", "Counts of states and kills: in part"),
    ("op.mon.3", "Vigilancia", "visibility", "Observed time and its gaps"),
    ("mp.com.1", "Perímetro seguro", "egress", "Destinations"),
    ("mp.com.4", "Separación de flujos de información en la red", "tenants", ""),
)
ENS: list[EnsMeasure] = [
    {"id": key, "title": title, "controls": controls.split(), "also": also} for key, title, controls, also in _ENS
]
