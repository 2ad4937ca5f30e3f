"""What the page needs to show a board and to move pawns over it, so that it needs to know no rule."""

from typing import Any

from agents.web.reasons import Reason, in_words, owner_to_move, why_not
from gnak_env import Game, Move
from gnak_env.formats.places import Place
from gnak_env.render.geometry import geometry_of, store_spots
from gnak_env.render.scene import Scene, partner_of, whose_cards_show, words_for
from gnak_env.render.svg import draw


def picture(scene: Scene) -> dict[str, Any]:
    geometry = geometry_of(scene.rules, scene.viewer)
    return {
        "svg": draw(scene),
        "radius": geometry.radius,
        "points": {spot: (round(at.real, 1), round(at.imag, 1)) for spot, at in geometry.points.items()},
        "motions": _motions(scene, scene.last[-1]) if scene.last else [],
    }


def _motions(scene: Scene, move: Move) -> list[dict[str, Any]]:
    """How the pawns got where the scene has them. An eaten one waits for the mover to reach it."""
    geometry = geometry_of(scene.rules, scene.viewer)
    route = geometry.route(move)
    if not route:
        return []
    stored = {seat: places.count("store") for seat, places in scene.pawns.items()}
    if move.kind == "enter":
        route[0] = store_spots(str(move.owner))[stored[str(move.owner)]]
    motions = [{"route": route, "wait": 0}]
    if move.switched:
        motions.append({"route": route[::-1], "wait": 0})
    for seat, place in move.eaten:
        stored[seat] -= 1
        spot, slot = geometry.spot(seat, place), store_spots(seat)[stored[seat]]
        motions.append({"route": [spot, slot], "wait": route.index(spot) / (len(route) - 1)})
    return motions


def choices(game: Game, viewer: str | None) -> list[dict[str, Any]]:
    """Each legal move: its words, the pawns that can be clicked for it, where it goes and what it eats."""
    geometry, pawns = geometry_of(game.rules, viewer), game.to_position()["pawns"]
    described = []
    for move in map(game.preview, game.legal_actions()):
        route = geometry.route(move)
        stored = store_spots(move.owner)[: pawns[move.owner].count("store")] if move.owner else []
        described.append(
            {
                "action": move.action,
                "kind": move.kind,
                "card": move.card,
                "steps": move.steps,
                "words": words_for(move, whose_cards_show(game, viewer)),
                "pawns": stored if move.kind == "enter" else route[:1],
                "route": route,
                "eats": [geometry.spot(*victim) for victim in move.eaten],
                "eats_own": any(owner in (move.seat, partner_of(move.seat)) for owner, _ in move.eaten),
            }
        )
    return described


def obstacles(game: Game, viewer: str) -> dict[str, Any]:
    """For each card of the seat to move, why it has no move, and why not for each pawn, by its spot."""
    if game.phase not in ("play", "split"):
        return {}
    geometry, position, owner = geometry_of(game.rules, viewer), game.to_position(), owner_to_move(game)
    described = {}
    for card in ["7"] if game.phase == "split" else dict.fromkeys(position["hands"][game.to_move]):
        own, others = dict[str, tuple[Place, Reason]](), dict[str, tuple[Place, Reason]]()
        for seat, places in position["pawns"].items():
            for place, spot in zip(places, geometry.spots(seat, places), strict=True):
                if reason := why_not(game, card, seat, place):
                    (own if seat == owner else others)[spot] = place, reason
        described[card] = {
            "card": in_words(own.values()) if len(own) == len(position["pawns"][owner]) else None,
            "own": {spot: in_words([stuck]) for spot, stuck in own.items()},
            "others": {spot: in_words([stuck]) for spot, stuck in others.items()},
        }
    return described
