"""Merges overlays into a configuration."""

import copy
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tools.configure import clashes
from tools.configure.document import ENVOY_FOLDER, PARTS, Config, ConfigError, Environment, find, read
from tools.configure.upstream import set_url

OVERLAY_FOLDER = ENVOY_FOLDER / "overlays"
VARIABLE = re.compile(r"\$\{(\w+)\}")


def shipped(name: str) -> Path:
    return (OVERLAY_FOLDER / f"{name}.yaml").resolve()


def with_includes(names: Sequence[str], folder: Path, seen: set[Path]) -> Iterator[tuple[Path, Config]]:
    """Each overlay once, after those that it includes. A name without a dot or a slash is a shipped one."""
    for name in names:
        path = shipped(name) if re.fullmatch(r"[\w-]+", name) else (folder / name).resolve()
        if path not in seen:
            seen.add(path)
            overlay = read(path)
            yield from with_includes(take_names(overlay, "include"), path.parent, seen)
            yield path, overlay


def take_names(overlay: Config, key: str) -> list[str]:
    names = overlay.pop(key, None) or []
    return [str(name) for name in (names if isinstance(names, list) else [names])]


def apply_all(config: Config, names: Sequence[str], values: Environment, applied: set[Path]) -> None:
    overlays = list(with_includes(names, Path(), applied))
    clashes.check([path.stem for path, _ in overlays if path.parent == OVERLAY_FOLDER.resolve()])
    for path, overlay in overlays:
        try:
            apply(config, overlay, values)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None


def apply(config: Config, overlay: Config, values: Environment) -> None:
    for name in take_names(overlay, "needs"):
        variable(name, values)
    for part, changes in overlay.items():
        if part not in PARTS:
            raise ConfigError(f"there is no part `{part}`. Valid ones: include, needs, {', '.join(PARTS)}.")
        if not isinstance(changes, dict | None):
            raise ConfigError(f"`{part}` must be a mapping.")
        merge(find(config, PARTS[part]), filled(changes or {}, values))
    for cluster in find(config, ("static_resources", "clusters")):
        if "url" in cluster:
            set_url(config, cluster["name"], str(cluster.pop("url")), f"the url of `{cluster['name']}`", values)


def variable(name: str, values: Environment) -> str:
    if name not in values:
        raise ConfigError(f"set {name}.")
    return values[name]


def filled(node: Any, values: Environment) -> Any:
    """A copy with each ${NAME} replaced. That happens after parsing, so a value is never read as YAML."""
    if isinstance(node, dict):
        return {key: filled(value, values) for key, value in node.items()}
    if isinstance(node, list):
        return [filled(entry, values) for entry in node]
    return VARIABLE.sub(lambda match: variable(match[1], values), node) if isinstance(node, str) else node


def merge(target: Config, changes: Config) -> None:
    """Mappings and lists of named entries are merged, null removes, and anything else replaces."""
    for key, change in changes.items():
        if change is None:
            target.pop(key, None)
            continue
        # Copied, since YAML's aliases share one object among places that may now differ.
        old = copy.copy(target.get(key))
        if isinstance(change, dict) and isinstance(old, dict):
            merge(old, change)
            target[key] = old
        elif is_named_list(change) and is_named_list(old):
            target[key] = merged_by_name(old, change)
        else:
            target[key] = change


def is_named_list(node: Any) -> bool:
    return isinstance(node, list) and node != [] and all(isinstance(entry, dict) and "name" in entry for entry in node)


def merged_by_name(entries: Any, changes: list[Config]) -> list[Config]:
    """A new entry goes last or `before` another, and starts empty or `like` another. `delete: true` takes one out."""
    named: dict[str, Config] = {entry["name"]: entry for entry in entries}
    order = [entry["name"] for entry in entries]
    if len(named) < len(order):
        raise ConfigError(f"cannot merge into a list that repeats a name: {', '.join(order)}.")

    def position(name: str) -> int:
        if name not in order:
            raise ConfigError(f"there is no `{name}` among {', '.join(order)}.")
        return order.index(name)

    for change in changes:
        name, before, like = change["name"], change.pop("before", None), change.pop("like", None)
        if change.pop("delete", False):
            del order[position(name)]
        elif name in order:
            named[name] = dict(named[name])
            merge(named[name], change)
        else:
            named[name] = copy.deepcopy(named[order[position(like)]]) if like else {}
            merge(named[name], change)
            order.insert(position(before) if before else len(order), name)
    return [named[name] for name in order]
