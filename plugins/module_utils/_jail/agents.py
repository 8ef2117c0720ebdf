"""One row for each coding agent: its hosts, state, settings and permission files.

An agent needs code elsewhere only for a new dialect of rules, or to work round a flaw of its own.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, TypedDict

Dialect = Literal["claude", "codex_rules", "opencode", "crush_hook", "crush_config", "cursor", "gemini"]
CRUSH_HOOK = "/etc/crush/agentcage-deny.sh"
_MACOS_SUPPORT = "/Library/Application Support"


class PermissionFile(NamedTuple):
    dialect: Dialect
    path: str  # one that starts with ~/ is written for each of the agent's users
    macos_path: str | None = None
    in_jail: str | None = None  # where the agent reads the jail's version, if not at `path`

    @property
    def in_home(self) -> bool:
        return self.path.startswith("~/")


class Agent(NamedTuple):
    """Each team gets its own `state`. Of the developer's own, only what the fields after it name reaches a jail."""

    program: str
    hosts: tuple[str, ...]  # its API and login hosts
    state: tuple[str, ...]  # the folders that it must be able to write, and a file if it ends in .json
    settings: tuple[str, ...] = ()  # files that are copied, and kept up with the developer's changes
    logins: tuple[str, ...] = ()  # settings whose renewed tokens also go back
    extensions: tuple[str, ...] = ()  # folders that are lent read-only
    conversations: str | None = None  # a pattern for files that each name a project; the project's own are copied
    folder_per_project: bool = False  # if so, the folder of such a file is copied whole
    database: str | None = None  # OpenCode's, of which each team gets its part
    history: tuple[str, ...] = ()  # what mixes all projects, and is copied only for a developer with one team
    relocated_by: str | None = None  # the variable that moves the first folder of `state`
    variables: tuple[str, ...] = ()  # its own login and gateway, passed when they are set
    errands: tuple[str, ...] = ()  # subcommands that need the browser or the installation, and so run outside
    permission_files: tuple[PermissionFile, ...] = ()
    only_advice: str | None = None  # why its rules don't bind it, if they don't
    by_default: bool = False  # whether a team that names no agents gets it
    known_to_ai_jail: bool = True  # if so, ai-jail would map the developer's own state by itself
    uses_keychain: bool = False  # on macOS its login is there, so ai-jail opens the keychain to it
    arguments: tuple[str, ...] = ()  # what it needs in order to work in the jail
    without_status_bar: bool = False  # ai-jail's would garble its screen
    any_provider: bool = False  # if so, `hosts` lacks the host of its model
    other_name: str | None = None  # a second command, which may also be some other program's

    @property
    def names(self) -> tuple[str, ...]:
        return (self.program, self.other_name) if self.other_name else (self.program,)


class Declaration(TypedDict):
    """One entry of `other_agents`."""

    program: str
    hosts: list[str]
    state: list[str]
    settings: list[str]


def declared(entry: Declaration) -> Agent:
    state = tuple(entry["state"])
    return Agent(
        entry["program"], tuple(entry["hosts"]), state, tuple(entry["settings"]), history=state, known_to_ai_jail=False
    )


def _under(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


AGENTS = {
    "claude": Agent(
        program="claude",
        hosts=("api.anthropic.com", "platform.claude.com"),
        state=("~/.claude", "~/.claude.json"),
        settings=("~/.claude.json", *_under("~/.claude", "settings.json CLAUDE.md keybindings.json")),
        logins=("~/.claude/.credentials.json",),
        extensions=_under("~/.claude", "agents commands hooks output-styles plugins rules skills"),
        conversations="~/.claude/projects/*/*.jsonl",
        folder_per_project=True,
        relocated_by="CLAUDE_CONFIG_DIR",
        variables=(
            *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL"),
            *("ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_MODEL", "CLAUDE_CODE_ENTRYPOINT"),
            # With these it stops for want of the cloud's login. Without them it would use the public API.
            *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
        ),
        errands=("auth", "setup-token", "update", "upgrade", "install", "plugin"),
        permission_files=(
            PermissionFile(
                "claude",
                "/etc/claude-code/managed-settings.d/50-agentcage.json",
                f"{_MACOS_SUPPORT}/ClaudeCode/managed-settings.d/50-agentcage.json",
            ),
        ),
        by_default=True,
        uses_keychain=True,
    ),
    "codex": Agent(
        program="codex",
        without_status_bar=True,
        hosts=("api.openai.com", "auth.openai.com", "chatgpt.com"),
        state=("~/.codex",),
        settings=_under("~/.codex", "config.toml AGENTS.md AGENTS.override.md hooks.json rules/default.rules"),
        logins=_under("~/.codex", "auth.json .credentials.json"),
        extensions=(*_under("~/.codex", "agents hooks plugins prompts skills"), "~/.agents/skills"),
        conversations="~/.codex/sessions/*/*/*/*.jsonl",
        relocated_by="CODEX_HOME",
        variables=("OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_BASE_URL"),
        errands=("login", "logout", "update"),
        permission_files=(PermissionFile("codex_rules", "/etc/codex/rules/agentcage.rules"),),
        by_default=True,
        # The jail forbids nested namespaces, so Codex's own sandbox would fail every command.
        arguments=("-c", "sandbox_mode=danger-full-access"),
    ),
    "opencode": Agent(
        program="opencode",
        without_status_bar=True,
        hosts=("opencode.ai",),
        state=("~/.config/opencode", "~/.local/share/opencode"),
        settings=_under(
            "~/.config/opencode", "opencode.json opencode.jsonc config.json tui.json AGENTS.md package.json"
        ),
        logins=_under("~/.local/share/opencode", "auth.json mcp-auth.json"),
        extensions=_under(
            "~/.config/opencode", "agent agents command commands plugin plugins skill skills themes tool tools"
        ),
        database="~/.local/share/opencode/opencode.db",
        errands=("upgrade",),
        permission_files=(
            PermissionFile("opencode", "/etc/opencode/opencode.json", f"{_MACOS_SUPPORT}/opencode/opencode.json"),
        ),
        only_advice="a project's opencode.json or OPENCODE_PERMISSION can override them",
        by_default=True,
        any_provider=True,
    ),
    "crush": Agent(
        program="crush",
        without_status_bar=True,
        hosts=("catwalk.charm.land",),
        state=("~/.crush", "~/.config/crush", "~/.local/share/crush"),
        settings=("~/.config/crush/crush.json",),
        logins=("~/.local/share/crush/crush.json",),
        extensions=_under("~/.config/crush", "commands skills"),
        errands=("login",),
        permission_files=(
            PermissionFile("crush_hook", CRUSH_HOOK),
            PermissionFile("crush_config", "/etc/crush/crush.json"),
        ),
        only_advice="Crush's system file has the lowest priority, and takes only the deny list",
        any_provider=True,
    ),
    "cursor": Agent(
        program="cursor-agent",
        other_name="agent",
        hosts=("cursor.sh", "cursorapi.com", "cursor-cdn.com"),
        state=("~/.cursor", "~/.config/cursor"),
        settings=_under("~/.cursor", "cli-config.json mcp.json hooks.json"),
        logins=("~/.config/cursor/auth.json",),
        extensions=_under("~/.cursor", "agents commands hooks rules skills"),
        history=("~/.cursor/chats",),
        variables=("CURSOR_API_KEY",),
        errands=("login", "logout", "update", "upgrade"),
        permission_files=(PermissionFile("cursor", "~/.cursor/cli-config.json"),),
        only_advice="Cursor has no system file, and the agent can edit the jail's copy of ~/.cursor/cli-config.json",
        known_to_ai_jail=False,
    ),
    "gemini": Agent(
        program="gemini",
        hosts=("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
        state=("~/.gemini",),
        settings=_under("~/.gemini", "settings.json GEMINI.md google_accounts.json trustedFolders.json .env"),
        logins=("~/.gemini/oauth_creds.json",),
        extensions=_under("~/.gemini", "agents commands extensions hooks policies skills"),
        conversations="~/.gemini/tmp/*/.project_root",
        folder_per_project=True,
        variables=(
            *("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GEMINI_MODEL"),
            *("GOOGLE_CLOUD_PROJECT", "GOOGLE_GENAI_USE_VERTEXAI"),
        ),
        errands=("extensions",),
        permission_files=(
            PermissionFile(
                "gemini",
                "/etc/gemini-cli/policies/agentcage.toml",
                f"{_MACOS_SUPPORT}/GeminiCli/policies/agentcage.toml",
                # It takes the system's only if root owns them, and in a jail root's files belong to nobody.
                in_jail="~/.gemini/policies/agentcage.toml",
            ),
        ),
        only_advice="in the jail Gemini takes them only as the user's own, beside which the agent can write others",
    ),
}
BY_PROGRAM = {agent.program: agent for agent in AGENTS.values()}
