"""All that is particular to each language's tools, in one row."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

Syntax = Literal["lines", "maven", "gradle", "key"]  # a key is secret as a whole
JAVAS = ("maven", "gradle")  # these files must be told of the proxy


class SettingsFile(NamedTuple):
    path: str
    syntax: Syntax = "lines"
    moved_by: str | None = None  # a variable that names another file
    folder_by: str | None = None  # a variable that names another folder for it


class SettingsInPlace(NamedTuple):
    """Files in a folder that a jail may have whole, such as an installation or /etc."""

    folder: str
    pattern: str
    folder_by: str | None = None
    syntax: Syntax = "lines"


class Toolchain(NamedTuple):
    """A jail gets the settings and its team's caches in any case, and the rest if the team lists the toolchain."""

    programs: dict[str, str]  # each with the argument that makes it print its version
    folders: tuple[str, ...]  # where version managers and installers put programs
    folder_variables: tuple[str, ...]
    settings: tuple[SettingsFile, ...]
    variables: tuple[str, ...]  # settings, too
    caches: dict[str, str]  # each with the folder whose presence shows that the developer has the tool
    sets_registry: str  # a pattern for a setting that takes the place of the tools' built-in registry
    in_place: tuple[SettingsInPlace, ...] = ()


def _versioned(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "--version")


_CONDAS = ("~/miniconda3", "~/miniforge3", "~/anaconda3", "~/micromamba")
TOOLCHAINS = {
    "python": Toolchain(
        programs=_versioned("python3 pip uv poetry pipx pre-commit"),
        folders=(
            *("~/.pyenv", "~/.local/lib", "~/.local/share/uv/python", "~/.local/share/uv/tools"),
            *("~/.local/pipx/venvs", "~/.local/pipx/shared", "~/.local/share/pipx", "~/.local/share/pypoetry"),
        ),
        folder_variables=("PYENV_ROOT", "VIRTUAL_ENV"),
        settings=(
            SettingsFile("~/.config/pip/pip.conf", moved_by="PIP_CONFIG_FILE"),
            SettingsFile("~/.pip/pip.conf"),
            SettingsFile("~/.config/uv/uv.toml", moved_by="UV_CONFIG_FILE"),
            SettingsFile("~/.condarc", moved_by="CONDARC"),
            *map(SettingsFile, ("~/.conda/.condarc", "~/.config/conda/.condarc", "~/.config/conda/condarc")),
        ),
        variables=(
            *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL"),
            *("UV_EXTRA_INDEX_URL", "UV_NATIVE_TLS", "PYENV_VERSION"),
        ),
        caches={},
        sets_registry=r"(?i)(?<!extra.)index.url|default\s*=\s*true|default_index",
        in_place=(
            *(
                SettingsInPlace("/etc", name)
                for name in ("pip.conf", "xdg/pip/pip.conf", "uv/uv.toml", "conda/.condarc")
            ),
            *(SettingsInPlace(folder, ".condarc", "CONDA_PREFIX") for folder in _CONDAS),
        ),
    ),
    "node": Toolchain(
        programs=_versioned("node npm pnpm yarn bun"),
        folders=(
            *("~/.nvm", "~/.local/share/fnm", "~/.fnm", "~/.volta", "~/.bun/bin", "~/.bun/install/global"),
            *("~/.npm-global", "~/.local/share/pnpm", "~/.cache/node/corepack"),
        ),
        folder_variables=("NVM_DIR", "FNM_DIR", "VOLTA_HOME", "PNPM_HOME"),
        settings=(
            SettingsFile("~/.npmrc", moved_by="NPM_CONFIG_USERCONFIG"),
            *map(SettingsFile, ("~/.config/pnpm/rc", "~/.config/pnpm/config.yaml", "~/.config/pnpm/auth.ini")),
            *map(SettingsFile, ("~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml")),
        ),
        variables=(
            *("NPM_CONFIG_REGISTRY", "npm_config_registry", "pnpm_config_registry", "YARN_NPM_REGISTRY_SERVER"),
            "COREPACK_NPM_REGISTRY",
        ),
        caches={
            "~/.npm": "~/.npm",
            "~/.bun/install/cache": "~/.bun",
            "~/.local/share/pnpm/store": "~/.local/share/pnpm",
        },
        sets_registry=r"(?im)^\s*(?:npm_config_)?registry\b|^npmRegistryServer",
        in_place=(
            *(SettingsInPlace(prefix, "etc/npmrc") for prefix in ("/", "/usr", "/usr/local", "~/.npm-global")),
            SettingsInPlace("~/.nvm", "versions/node/*/etc/npmrc", "NVM_DIR"),
            SettingsInPlace("~/.local/share/fnm", "node-versions/*/installation/etc/npmrc", "FNM_DIR"),
            SettingsInPlace("~/.fnm", "node-versions/*/installation/etc/npmrc"),
            SettingsInPlace("~/.volta", "tools/image/node/*/etc/npmrc", "VOLTA_HOME"),
            SettingsInPlace("~/.asdf", "installs/nodejs/*/etc/npmrc", "ASDF_DATA_DIR"),
            SettingsInPlace("~/.local/share/mise", "installs/node/*/etc/npmrc", "MISE_DATA_DIR"),
        ),
    ),
    "rust": Toolchain(
        programs=_versioned("cargo rustc"),
        folders=("~/.cargo/bin", "~/.rustup"),
        folder_variables=("RUSTUP_HOME",),
        settings=(
            SettingsFile("~/.cargo/config.toml", folder_by="CARGO_HOME"),
            SettingsFile("~/.cargo/config", folder_by="CARGO_HOME"),
        ),
        variables=("RUSTUP_TOOLCHAIN", "CARGO_REGISTRY_DEFAULT"),
        caches={"~/.cargo/registry": "~/.cargo", "~/.cargo/git": "~/.cargo"},
        sets_registry="replace-with",
    ),
    "go": Toolchain(
        programs={"go": "version"},
        folders=("~/go/bin", "~/sdk", "~/.goenv"),
        folder_variables=("GOROOT",),
        settings=(SettingsFile("~/.config/go/env", moved_by="GOENV"),),
        variables=("GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOFLAGS", "GOTOOLCHAIN"),
        caches={"~/go/pkg": "~/go"},
        sets_registry="GOPROXY=",
    ),
    "java": Toolchain(
        programs={"java": "-version", **_versioned("mvn gradle")},
        folders=("~/.sdkman/candidates", "~/.jdks", "~/.jenv"),
        folder_variables=("JAVA_HOME", "MAVEN_HOME"),
        settings=(
            SettingsFile("~/.m2/settings.xml", "maven"),
            SettingsFile("~/.gradle/gradle.properties", "gradle", folder_by="GRADLE_USER_HOME"),
            SettingsFile("~/.gradle/init.gradle", folder_by="GRADLE_USER_HOME"),
            SettingsFile("~/.gradle/init.gradle.kts", folder_by="GRADLE_USER_HOME"),
            SettingsFile("~/.gradle/init.d/*"),
        ),
        variables=(),
        caches={"~/.m2/repository": "~/.m2", "~/.gradle/caches": "~/.gradle", "~/.gradle/wrapper": "~/.gradle"},
        sets_registry="<mirror>",
    ),
}
# These serve every language, so any toolchain brings them.
SHARED_FOLDERS = (
    *("~/.local/bin", "~/.asdf", "~/.tool-versions", "~/.conda/envs", *_CONDAS, "/home/linuxbrew/.linuxbrew"),
)
SHARED_FOLDER_VARIABLES = ("ASDF_DIR", "ASDF_DATA_DIR", "CONDA_PREFIX")
# ai-jail gives these to every jail, so no policy had to ask for them.
ALWAYS_FOLDERS = ("~/.cargo/bin", "~/.rustup")
MISE_FOLDERS = {"MISE_DATA_DIR": "~/.local/share/mise", "MISE_CONFIG_DIR": "~/.config/mise"}
ALL_IN_PLACE = (
    *(row for toolchain in TOOLCHAINS.values() for row in toolchain.in_place),
    SettingsInPlace("~/.config/mise", "*.toml", "MISE_CONFIG_DIR"),
    SettingsInPlace("~/.config/mise", "conf.d/*.toml", "MISE_CONFIG_DIR"),
    SettingsInPlace("~/.config/mise", "age.txt", "MISE_CONFIG_DIR", "key"),
)
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    "CARGO_HTTP_CAINFO",
)


def settings_in(toolchain: Toolchain, home: str) -> Iterator[SettingsFile]:
    """With each file of a row that ends in /*."""
    for file in toolchain.settings:
        folder = file.path.removesuffix("/*")
        if folder == file.path:
            yield file
        elif os.path.isdir(home + folder[1:]):
            yield from (SettingsFile(f"{folder}/{name}", file.syntax) for name in sorted(os.listdir(home + folder[1:])))


def found_in_place(rows: Iterable[SettingsInPlace], home: str, environment: dict[str, str]) -> Iterator[SettingsFile]:
    """Each under its whole path."""
    places = dict.fromkeys(
        (folder, row.pattern, row.syntax)
        for row in rows
        for folder in (usual_place(row.folder, home, environment), environment.get(row.folder_by or "", ""))
    )
    for folder, pattern, syntax in places:
        paths = glob.glob(os.path.join(glob.escape(folder), pattern)) if os.path.isdir(folder) else []
        yield from (SettingsFile(path, syntax) for path in sorted(paths) if os.access(path, os.R_OK))


def source_of(file: SettingsFile, home: str, environment: dict[str, str]) -> str:
    """The file that the tool reads outside the jail."""
    if environment.get(file.moved_by or ""):
        return environment[file.moved_by or ""]
    if environment.get(file.folder_by or ""):
        return f"{environment[file.folder_by or '']}/{file.path.rpartition('/')[2]}"
    return usual_place(file.path, home, environment)


def usual_place(path: str, home: str, environment: dict[str, str]) -> str:
    """A path that starts with ~/, where the XDG variables put it. They pass into the jail as they are."""
    for folder, variable in (("~/.config", "CONFIG"), ("~/.local/share", "DATA"), ("~/.cache", "CACHE")):
        moved = environment.get(f"XDG_{variable}_HOME", "").rstrip("/")
        if moved.startswith("/") and (path + "/").startswith(folder + "/"):
            return moved + path[len(folder) :]
    return home + path[1:] if path.startswith("~/") else path
