"""The network's inputs: a sparse list of features that describes a position as one seat knows it."""

import math

import numpy as np

from agents.policies.outlook import LONGEST_MOVE
from gnak_env.engine import State, inline_kernel
from gnak_env.engine.state import (
    ACE,
    CARDS_PER_ROUND,
    JACK,
    KING,
    LANE_LENGTH,
    LARGE_HAND,
    MINUS_FOUR,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    SEVEN,
)
from gnak_env.rules import MAX_TRACK_LENGTH, PHASES

FEATURES_VERSION = 1
"""Weights fit one version. A change to the features needs a new one, and must keep the old one playable."""

MAX_ACTIVE = 111
UNIT = 512  # values are stored in 16 bits, as multiples of 1 / UNIT
SQUARES = 1 / 64  # brings a worth in squares to about 1

FEATURES = np.dtype([("count", np.int32), ("index", np.int16, MAX_ACTIVE), ("value", np.int16, MAX_ACTIVE)], align=True)

WATCHED_CARDS = (ACE, KING, JACK, MINUS_FOUR, SEVEN)
NEAR_GATE = 20  # squares
GAIN_EDGES = np.array([-60, -30, -10, 0, 4, 8, 15, 22, 30, 40, 55, 75, 100])
NUM_GAINS = len(GAIN_EDGES) + 2  # the first is for a card that cannot be played
SLACK_EDGES = np.array([-20, -12, -8, -5, -3, -1, 0, 1, 3, 6, 12])
NUM_SLACKS = len(SLACK_EDGES) + 1
MOST_OVERSHOT, NUM_DISTANCES = 12, 60  # a distance to the lane is told exactly from -12 squares to 47
STRIDE, NUM_STRIDES = 3, 16  # or else in strides of three squares
OWN_CARDS, WITH_SWITCH, WITH_GIFT, NUM_WAYS = range(4)  # to take a pawn home
NUM_STAKES = 3  # the pawn is one of several, the last of its owner, or the last of the team

GROUPS: dict[str, range] = {}
"""The features of each group. Training can hide a group, to measure what it is worth."""


def _block(group: str, *shape: int) -> int:
    """Reserve a block of features at the end, and return the first."""
    start = max((features.stop for features in GROUPS.values()), default=0)
    GROUPS[group] = range(GROUPS[group].start if group in GROUPS else start, start + math.prod(shape))
    return start


# Seats are counted from the mover, who is 0.
LEAD = _block("board", 1)
SEAT_WORTH = _block("board", NUM_SEATS)
STORE_AND_LANE = _block("board", NUM_SEATS, NUM_PAWNS + 1, 2**LANE_LENGTH)
STEPS_TO_GATE = _block("board", NUM_SEATS, MAX_TRACK_LENGTH)
APPROACH = _block("board", NUM_SEATS, LANE_LENGTH + 1, NEAR_GATE)  # by room in the lane and steps to the gate
ENTRANT = _block("board", NUM_SEATS)
BLOCKED = _block("board", NUM_SEATS, LONGEST_MOVE)  # by steps to the entrant ahead
ON_TRACK_AND_HAND = _block("board", NUM_SEATS, NUM_PAWNS + 1, LARGE_HAND + 1)
STAGE = _block("board", len(PHASES), CARDS_PER_ROUND + 1)
DEALER = _block("board", 2, NUM_SEATS)  # of this round, or of the next after its last hand

CARD_GAIN = _block("hand", NUM_RANKS, NUM_GAINS)  # each card in hand, by the best gain that it can make now
BEST_GAIN = _block("hand", NUM_GAINS)
PLAYABLE = _block("hand", LARGE_HAND + 1, LARGE_HAND + 1)  # by cards in hand and playable cards

HOME_RUN = _block("plan", LANE_LENGTH, LARGE_HAND)  # by free squares left ahead and cards needed
HOME_RUN_STAKE = _block("plan", NUM_WAYS, NUM_STAKES, LARGE_HAND)  # the last by cards needed
HOME_RUN_WORTH = _block("plan", NUM_WAYS, 2)  # from the track or from the store
LONE_PAWN_ENDS = _block("plan", 2, 2, NUM_DISTANCES)  # by whether both partners move it, and a J in hand
PREY = _block("plan", 2)  # the best pawn that several cards can eat, by whether its owner has cards left
SLACK = _block("plan", LARGE_HAND + 1, NUM_SLACKS)  # by cards in hand, and room to spare for their steps

EATEN = _block("risk", NUM_SEATS, 2)  # expected loss, in this hand and in the next
SWITCHED = _block("risk", NUM_SEATS, 2)
GETS_HOME = _block("risk", NUM_SEATS, 2)
RUNNER = _block("risk", NUM_SEATS, 2, LARGE_HAND, NUM_STRIDES)  # a seat's first pawn: if alone, by cards in hand

UNSEEN_SHARE = _block("seen", NUM_RANKS)
MAY_ENTER = _block("seen", NUM_SEATS)

GIFT_GAIN = _block("gifts", NUM_RANKS, NUM_GAINS)  # the card given, by what it can do for the partner
GIFT_FOR_STRANDED = _block("gifts", NUM_RANKS)  # given to a partner with no pawn on the track
GIFT_LEAVES = _block("gifts", 2, NUM_DISTANCES)  # where it takes the partner's first pawn, by whether that is alone
RECEIVED = _block("gifts", NUM_RANKS)

NUM_FEATURES = max(features.stop for features in GROUPS.values())


@inline_kernel
def add(features: State, index: int, value: float) -> None:
    slot = min(features.count, MAX_ACTIVE - 1)
    features.index[slot], features.value[slot] = index, value * UNIT
    features.count = slot + (features.value[slot] != 0)


@inline_kernel
def add_distance(features: State, block: int, squares: int) -> None:
    add(features, block + min(max(squares + MOST_OVERSHOT, 0), NUM_DISTANCES - 1), 1)


@inline_kernel
def bucket(edges: np.ndarray, amount: int) -> int:
    """How many of the edges the amount reaches."""
    reached = 0
    for index in range(len(edges)):
        reached += amount >= edges[index]
    return reached
