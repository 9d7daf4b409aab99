"""Finds components through the entry-point group `benchbox`."""

import inspect
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points

import pluggy

from benchbox.api import hooks
from benchbox.api.component import Component
from benchbox.api.kinds import KINDS
from benchbox.support.errors import InputError, nearest


@dataclass(frozen=True)
class Plugin:
    """One registered component."""

    kind: str
    name: str
    cls: type[Component]
    package: str
    version: str

    @property
    def task(self) -> str:
        return self.cls.task.name

    @property
    def help(self) -> str:
        return inspect.cleandoc(self.cls.__doc__ or "")

    def clashes_with(self, other: Plugin) -> bool:
        # A suite's dataset fixes its task, so all other names need only be unique within a task.
        same_scope = self.kind == "datasets" or self.task == other.task
        return self is not other and same_scope and (self.kind, self.name) == (other.kind, other.name)


@dataclass
class Registry:
    plugins: list[Plugin] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    @classmethod
    def discover(cls) -> Registry:
        registry = cls()
        # Not pluggy's bulk loader: it stops at the first broken plugin and skips repeated names in silence.
        for point in sorted(entry_points(group="benchbox"), key=lambda point: point.value):
            package, version = (point.dist.name, point.dist.version) if point.dist else (point.module, "")
            try:
                registry.plugins += _load(point, package, version)
            except (Exception, SystemExit) as error:
                registry.broken.append(
                    f"The plugin {point.value} of {package} failed to load: {type(error).__name__}: {error}"
                )
        return registry

    def find(self, kind: str, name: str, task: str | None = None) -> Plugin:
        of_kind = [plugin for plugin in self.plugins if plugin.kind == kind]
        usable = [plugin for plugin in of_kind if task in (None, plugin.task)]
        singular = kind.removesuffix("s")
        for plugin in usable:
            if plugin.name == name:
                if clash := self.clash(plugin):
                    raise InputError(clash)
                return plugin
        for plugin in of_kind:
            if plugin.name == name:
                raise InputError(f"the {singular} '{name}' is for {plugin.task}, but the dataset is {task}")
        hint = nearest(name, [plugin.name for plugin in usable])
        raise InputError(" ".join([f"unknown {singular} '{name}'; {hint}", *self.broken]))

    def named(self, name: str) -> list[Plugin]:
        """The components of any kind and task that have this name."""
        if not (plugins := [plugin for plugin in self.plugins if plugin.name == name]):
            hint = nearest(name, sorted({plugin.name for plugin in self.plugins}))
            raise InputError(" ".join([f"No component is named '{name}'; {hint}", *self.broken]))
        return plugins

    def clash(self, plugin: Plugin) -> str | None:
        """A message naming every package that claims this plugin's name, or None if it is unique."""
        rivals = [other for other in self.plugins if plugin.clashes_with(other)]
        if not rivals:
            return None
        owners = sorted(f"{each.package} ({each.cls.__module__})" for each in [plugin, *rivals])
        return f"the name '{plugin.name}' is registered by {' and '.join(owners)}; uninstall or rename one"

    def origin(self, component: Component) -> Plugin | None:
        return next((plugin for plugin in self.plugins if plugin.cls is type(component)), None)


def _has_task(cls: type) -> bool:
    return any("task" in vars(base) for base in cls.__mro__)


def _load(point: EntryPoint, package: str, version: str) -> list[Plugin]:
    manager = pluggy.PluginManager("benchbox")
    manager.add_hookspecs(hooks)
    manager.register(point.load())
    manager.check_pending()
    plugins = []
    for kind, base in KINDS.items():
        for offered in getattr(manager.hook, f"benchbox_{kind}")():
            for name, cls in offered.items():
                if not (isinstance(cls, type) and issubclass(cls, base) and _has_task(cls)):
                    raise TypeError(f"'{name}' must be a subclass of benchbox.{base.__name__} with a task")
                if inspect.isabstract(cls):
                    raise TypeError(f"'{name}' lacks {', '.join(sorted(cls.__abstractmethods__))}")
                plugins.append(Plugin(kind, name, cls, package, version))
    return plugins
