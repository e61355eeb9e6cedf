"""What the features of one run have added, looked up by the layers below them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from bot.base.codec import decode


class Declaration(Protocol):
    """A command, a button or a tool."""

    @property
    def name(self) -> str: ...


F = TypeVar("F")
D = TypeVar("D", bound=Declaration)
S = TypeVar("S", bound=Struct)


@dataclass(frozen=True, slots=True)
class Listener:
    hook: object
    function: object


class Hook(Generic[F]):
    """A point at which a lower layer calls features' listeners, which have the type F."""

    def listen(self, function: F) -> Listener:
        """Make an entry for a feature's `listeners`. This has no effect by itself."""
        return Listener(self, function)


def tag_of(shape: type[Struct]) -> str:
    """The name under which a class is stored. It stays when the class is renamed."""
    tag = shape.__struct_config__.tag
    assert isinstance(tag, str), f"{shape.__name__} needs a tag"
    return tag


class Registry:
    def __init__(self) -> None:
        self.stored_types: dict[str, Any] = {}
        self._named: list[Declaration] = []
        self._by_kind: dict[type, dict[str, Any]] = {}
        self._listeners: dict[object, list[Any]] = {}

    def add(
        self,
        named: Iterable[Declaration],
        stored: Iterable[type[Struct]],
        listeners: Iterable[Listener],
    ) -> None:
        self._named += named
        self.override(())
        for shape in stored:
            taken = self.stored_types.setdefault(tag_of(shape), shape)
            assert taken is shape, f"{shape.__name__} has the tag of {taken.__name__}"
        for listener in listeners:
            self._listeners.setdefault(listener.hook, []).append(listener.function)

    def override(self, named: Iterable[Declaration]) -> None:
        """Set the declarations that change while the bot runs. They win over the fixed ones."""
        by_kind: dict[type, dict[str, Any]] = {}
        for declared in (*self._named, *named):
            by_kind.setdefault(type(declared), {})[declared.name] = declared
        self._by_kind = by_kind  # In one step, because another thread reads it.

    def named(self, kind: type[D]) -> Mapping[str, D]:
        return self._by_kind.get(kind, {})

    def listeners(self, hook: Hook[F]) -> Sequence[F]:
        return self._listeners.get(hook, ())

    def load(self, base: type[S], tag: str, body: bytes) -> S:
        """Read a stored job, plan or continuation."""
        loaded = decode(body, self.stored_types[tag])
        assert isinstance(loaded, base)
        return loaded
