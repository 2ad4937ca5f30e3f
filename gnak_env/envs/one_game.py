"""What the environments of a single game share: their options, their pictures and their pickles."""

from typing import Any, ClassVar

from gnak_env.envs.episodes import forfeits
from gnak_env.formats.starts import NO_START, Starts, StartsSpec
from gnak_env.game import Game, check_starts
from gnak_env.migrations import STATE_KEY, STATE_VERSION, upgrade_environment
from gnak_env.render.renderer import Renderer
from gnak_env.rules import Rules, check_rules


class PlaysOneGame:
    """In a pickle, one versioned state takes the place of our private attributes. All others stay as they are."""

    # Each name in the state, with the attribute that holds it today.
    _STORED: ClassVar[dict[str, str]] = {
        "game": "_game",
        "seed": "_seed",
        "forfeits": "_forfeits",
        "gives_events": "_gives_events",
        "has_warned": "_has_warned",
        "starts": "_starts",
        "start": "_start",
    }

    def _set_up(
        self, rules: Rules, on_illegal: str, render_mode: str | None, events: bool, starts: StartsSpec | None
    ) -> None:
        self.rules, self._forfeits, self._gives_events = check_rules(rules), forfeits(on_illegal), bool(events)
        self._renderer = Renderer(render_mode)
        self.render_mode = self._renderer.mode
        self._game: Game | None = None
        self._seed: int | None = None
        self._has_warned = False
        self.starts, self._start = starts, NO_START

    @property
    def starts(self) -> Starts | None:
        """The positions that games begin from, or None for the opening. Setting it changes the games to come."""
        return self._starts

    @starts.setter
    def starts(self, starts: StartsSpec | None) -> None:
        self._starts = check_starts(starts, self.rules)

    def close(self) -> None:
        """Forget the last picture. Nothing else is held open."""
        self._renderer.close()

    def __getstate__(self) -> dict[str, Any]:
        attributes = vars(self).copy()
        state = {name: attributes.pop(attribute) for name, attribute in self._STORED.items()}
        renderer = attributes.pop("_renderer")
        state |= {"version": STATE_VERSION, "picture": (renderer.mode, renderer.shown, renderer.last)}
        return attributes | {STATE_KEY: state}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        vars(self).update(upgrade_environment(pickled))
        if state := vars(self).pop(STATE_KEY, None):  # a subclass may have pickled its own `__dict__` instead
            self._restore(state)

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self).update({attribute: state[name] for name, attribute in self._STORED.items()})
        self._renderer = Renderer(*state["picture"])
