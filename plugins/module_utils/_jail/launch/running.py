"""Starts a planned jail, stays beside it, and at its end tells the developer what they should know."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterable, Iterator

from ..._base.errors import CageError, Message
from ..._base.words import printable
from . import git_settings
from .plan import Plan
from .proxying import LaunchProxy
from .refusals import Refusals
from .watch import FileWatch

Check = Callable[[], None]  # raises when the jail must not run any longer
_TICK = 1  # seconds between chores
_PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
RESET_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores them, and the agent would inherit that


def say(message: object) -> None:
    print(f"agentcage: {printable(str(message))}", file=sys.stderr, flush=True)


def _say_all(messages: Iterable[Message]) -> None:
    for message in dict.fromkeys(messages):
        say(message)


@contextlib.contextmanager
def _guarded(child: int) -> Iterator[None]:
    """If the launcher is killed, a shell that was waiting for its word ends the jail."""
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, reading, 0), (os.POSIX_SPAWN_CLOSE, 1), (os.POSIX_SPAWN_CLOSE, 2)]
    script = f'trap "" HUP INT QUIT TERM; read -r word || kill -KILL {child}'
    os.posix_spawn("/bin/sh", ["sh", "-c", script], {}, file_actions=streams)
    yield
    os.write(writing, b"\n")


def _stopped_below(parent: int) -> Iterator[int]:
    """The jail's own chain of processes, down to the agent. What the agent starts and stops is its own affair."""
    with contextlib.suppress(OSError), open(f"/proc/{parent}/task/{parent}/children") as listed:
        for child in map(int, listed.read().split()):
            with open(f"/proc/{child}/stat", errors="replace") as status:
                name, _, rest = status.read().rpartition(") ")
            if rest.startswith("T"):
                yield child
            if name.endswith("(bwrap"):
                yield from _stopped_below(child)


def _wake(child: int) -> None:
    """For an agent that stops itself by a signal that enter.sh can't catch."""
    for stopped in _stopped_below(child):
        print("\r\nagentcage: an agent in the jail cannot be suspended\r", file=sys.stderr, flush=True)
        os.killpg(os.getpgid(stopped), signal.SIGCONT)


def _wait(child: int, chores: list[Callable[[], object]]) -> tuple[int, bool]:
    """The exit code, and whether the terminal has gone."""
    received = set()

    def pass_on(number: int, _: object) -> None:
        received.add(number)
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, number)

    def tick(*_: object) -> None:
        for chore in chores:
            with contextlib.suppress(OSError):
                chore()
        signal.alarm(_TICK)

    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    signal.signal(signal.SIGALRM, tick)
    signal.alarm(_TICK)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    return code if code >= 0 else 128 - code, signal.SIGHUP in received


def _end_unless(check: Check, child: int) -> None:
    try:
        check()
    except CageError:
        os.kill(child, signal.SIGKILL)


def _run(plan: Plan, command: list[str], check: Check, proxy: LaunchProxy | None = None) -> tuple[int, bool]:
    streams = [(os.POSIX_SPAWN_DUP2, 0, 3), (os.POSIX_SPAWN_DUP2, 1, 0)] if plan.order.has_piped_input else []
    os.chdir(plan.jail.site.root)
    child = os.posix_spawn(plan.binary, command, plan.environment(), file_actions=streams, setsigdef=RESET_SIGNALS)
    with _guarded(child):
        if proxy:
            proxy.start(child)
        return _wait(child, [lambda: _end_unless(check, child), *plan.jail.chores, lambda: _wake(child)])


@contextlib.contextmanager
def run_folder(plan: Plan) -> Iterator[None]:
    """ai-jail 3 gets a home of its own for one launch, and so the jail needs one too."""
    if not plan.run_folder:
        yield
        return
    import shutil

    plan.jail.store.create()
    for name in ("ai-jail", "jail"):
        os.makedirs(f"{plan.run_folder}/{name}", mode=0o700, exist_ok=True)
    try:
        yield
    finally:
        runs = os.path.dirname(plan.run_folder)
        for name in os.listdir(runs):  # with what killed launchers have left
            if name == str(os.getpid()) or not _is_running(name.partition(".")[0]):
                shutil.rmtree(f"{runs}/{name}", ignore_errors=True)


def _is_running(process: str) -> bool:
    try:
        os.kill(int(process), 0)
    except (OSError, ValueError):
        return False
    return True


def _watch_for(plan: Plan) -> FileWatch:
    jail = plan.jail
    hooks = [os.path.join(jail.site.root, s.value) for s in plan.git if s.key == "core.hookspath" and s.value]
    named = [*hooks, *git_settings.included(plan.git, jail.home)]
    also = [path for path in named if jail.is_writable(os.path.realpath(path))]
    # A worktree's own git folder is among the maps, and is watched through the worktree.
    maps = [path for path in jail.writable_folders[1:] if os.path.isdir(path) and not path.endswith(".git")]
    return FileWatch(jail.site.root, maps, also, os.get_exec_path(jail.environment), jail.search)


def _run_watched(plan: Plan, listener: socket.socket | None, check: Check) -> int:
    jail, record = plan.jail, plan.jail.record
    jail.store.create()
    for step in jail.steps:
        step()
    command, watch = plan.command(), _watch_for(plan)
    jail.mounts.prepare(plan.ways)
    proxy = LaunchProxy(jail, listener) if listener and jail.proxy_port else None
    jail.chores += [proxy.write_record] if proxy else []
    log = (
        None if proxy else Refusals(plan.environment()["HOME"], jail.store.folder, is_wanted="audit_log" in plan.closed)
    )
    before = record["unreported"] = record["unreported"] or watch.snapshot()
    jail.store.save(record)
    _say_all(jail.remarks)
    code, is_gone = _run(plan, command, check, proxy)
    try:
        for chore in jail.chores:
            chore()
        if not is_gone:  # else the next launch here tells of it
            _say_all(watch.tell(before))
            record = jail.store.record(jail.site.root)  # another launch may have written it meanwhile
            _say_all(proxy.tell() if proxy else [])
            _say_all(log.tell(jail.site.team, jail.site.grants["from_team"], record["refusals"]) if log else [])
            jail.store.save({**record, "unreported": None})
    except (CageError, OSError, ValueError) as error:
        say(
            Message(
                f"what changed in {jail.site.root} is unknown ({error})", "look before you use git or an editor there"
            )
        )
    return code


def run(plan: Plan, listener: socket.socket | None, check: Check) -> int:
    """`listener` is for the plan's proxy."""
    try:
        with run_folder(plan):
            code = _run(plan, plan.command(), check)[0] if plan.is_lockdown else _run_watched(plan, listener, check)
        try:
            check()
        except CageError as error:
            say(f"the jail was stopped, as {error}")
        return code
    finally:
        for path in plan.jail.leftovers:
            with contextlib.suppress(OSError):
                os.unlink(path)
