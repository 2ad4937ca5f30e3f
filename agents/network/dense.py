"""`architecture=dense`: a residual network on the observation, and on simple relations between pawns and cards.

It is an ordinary torch module, and the model for one of your own. Copy this file, change it, and train it with

    python train.py --network my_dense.py:Dense --set 'network_args={"width": 256}'
"""

import torch
from torch import Tensor, nn

from gnak_env import Rules, observation_layout

HEAD_RATE = 0.1  # scaling the head's output slows its learning, which keeps the values from swinging
STEPS = (1, 2, 3, -4, 5, 6, 7, 8, 9, 10, 0, 12, 13)  # by rank: the J moves no pawn, and the ace also moves 14
GAPS = (-4, *range(1, 15))  # at which one card eats
RANK_OF_GAP = [(abs(gap) - 1) % 13 for gap in GAPS]
REACH = 40  # sums of cards are followed up to here


class Dense(nn.Module):
    """The trainer passes the run's `rules` to any constructor that has a parameter of that name."""

    def __init__(self, rules: Rules, width: int = 128, blocks: int = 2) -> None:
        super().__init__()
        self.encode = Encoder(rules)
        self.first = nn.Linear(self.encode.size, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)))
        self.norm, self.head = nn.RMSNorm(width, eps=1e-6), nn.Linear(width, 1 + 8)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """From B afterstates to the logits of the mover's chance of winning [B], and auxiliary outputs [B, 8]."""
        inputs, lead = self.encode(observations)
        hidden = self.blocks(self.first(inputs).float())
        with torch.autocast(hidden.device.type, enabled=False):  # bfloat16 would round close moves to one value
            outputs = HEAD_RATE * self.head(self.norm(hidden))
        return outputs[:, 0] + lead / 128, outputs[:, 1:]  # with the lead, even the first games come to an end


class Block(nn.Module):
    """A residual block: RMS norm, and then SwiGLU at twice the width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.up, self.down = nn.Linear(width, 4 * width, bias=False), nn.Linear(2 * width, width, bias=False)

    def forward(self, hidden: Tensor) -> Tensor:
        gates, units = self.up(self.norm(hidden)).chunk(2, dim=1)
        return hidden + self.down(nn.functional.silu(gates) * units)


class Encoder(nn.Module):
    """It has no weights. Inside it the batch is the last dimension, B, so that every operation runs along it."""

    seats: Tensor
    counting: Tensor
    steps: Tensor
    subsets: Tensor
    gap_bins: Tensor
    rank_of_gap: Tensor

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.layout, self.length, self.gate_offset = observation_layout(rules), rules.track_length, rules.gate_offset
        constants = {
            "seats": torch.arange(4)[:, None, None],
            "counting": torch.arange(16.0)[:, None, None],
            "steps": torch.tensor([[*STEPS, 0], [14, *STEPS[1:], 0]], dtype=torch.float32),  # the last is for no card
            "subsets": (torch.arange(16)[:, None] >> torch.arange(4) & 1).float(),  # of four cards
            "gap_bins": torch.tensor(GAPS) - GAPS[0],
            "rank_of_gap": torch.tensor(RANK_OF_GAP),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)  # so that it follows the network to its device
        self.size = self(torch.zeros(1, max(field.slice.stop for field in self.layout.values())))[0].shape[1]

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The network's inputs [B, size], and the lead of the mover's team in squares [B]."""
        columns = observations.T.contiguous()
        seen = {name: columns[field.slice] for name, field in self.layout.items()}
        pawns = seen["pawns"].unflatten(0, (4, 4))  # [seat, pawn, B]
        on_track = ((pawns > 0) & (pawns <= self.length)).float()
        squares = (pawns - self.gate_offset + self.seats * (self.length // 4)) % self.length
        worth = (pawns + 20 * (pawns > 0) + 25 * (pawns > self.length)).sum(1)  # entering and getting home are hard
        unseen = 4 - seen["seen"] - seen["hand"]
        parts = [
            *self.plain(seen, pawns, worth, unseen),
            *self.gaps(seen, pawns, on_track, squares, unseen),
            *self.reach(seen, pawns, on_track, squares),
        ]
        inputs = torch.cat([part.flatten(0, -2).float() for part in parts])
        return inputs.T, worth[0] - worth[1] + worth[2] - worth[3]

    def plain(self, seen: dict[str, Tensor], pawns: Tensor, worth: Tensor, unseen: Tensor) -> list[Tensor]:
        places = pawns.new_zeros(4, self.length + 5, pawns.shape[2])
        places.scatter_add_(1, pawns.long(), torch.ones_like(pawns))
        thermometers = [
            (seen["hand"], 3),
            (unseen, 4),
            (seen["hand_sizes"], 5),
            (torch.cat([seen[name] for name in ("phase", "dealer", "fours_left", "fives_left")]), 3),
            ((4 * worth - 0.5) / (self.length + 48), 16),  # never whole, since a GPU divides less exactly
        ]
        as_they_are = [
            seen[name] for name in ("entrants", "given", "received", "played", "hands", "gifts") if name in seen
        ]
        return [places, *(counts > self.counting[:levels] for counts, levels in thermometers), *as_they_are]

    def gaps(
        self, seen: dict[str, Tensor], pawns: Tensor, on_track: Tensor, squares: Tensor, unseen: Tensor
    ) -> list[Tensor]:
        """For each pair of seats, the pawns of the second that one card of the first would eat."""
        # [first seat, second seat, first's pawn and second's pawn, B]
        ahead = ((squares - GAPS[0])[None, :, None] - squares[:, None, :, None]).flatten(2, 3)
        are_on_track = (on_track[None, :, None] * on_track[:, None, :, None]).flatten(2, 3)
        progress = (pawns / self.length).repeat(1, 4, 1)
        too_far = GAPS[-1] - GAPS[0] + 1
        bins = (ahead - self.length * (ahead / self.length).floor()).clamp(max=too_far).long()
        empty = pawns.new_zeros(4, 4, too_far + 1, pawns.shape[2])
        counted, by_progress = (
            empty.scatter_add(2, bins, each).index_select(2, self.gap_bins)
            for each in (are_on_track, are_on_track * progress)
        )
        odds = unseen[self.rank_of_gap] / unseen.sum(0).clamp(min=1)
        return [counted, by_progress, (by_progress * odds).sum(2) * seen["hand_sizes"][:, None]]

    def reach(self, seen: dict[str, Tensor], pawns: Tensor, on_track: Tensor, squares: Tensor) -> list[Tensor]:
        """The distances that the cards in hand add up to, and the lane squares and pawns that lie at them."""
        ranks = (seen["hand"].cumsum(0) <= self.counting[:4]).sum(1)  # [card, B]: an afterstate has at most four
        steps = self.steps[:, ranks]  # [the ace as 1 or 14, card, B]

        has_finished = pawns[0, 3] > self.length  # and so moves the partner's pawns
        lanes = seen["lanes"].unflatten(0, (4, 4))
        own, own_on_track, own_squares, own_lane = (
            torch.where(has_finished, each[2], each[0]) for each in (pawns, on_track, squares, lanes)
        )
        to_lane = (self.length + 1 + self.counting[:4] - own) * own_on_track * (own_lane.cumsum(0) == 0)[:, None]
        to_pawn = (squares[:, :, None] - own_squares) % self.length * own_on_track * on_track[:, :, None]

        parts = []
        for sums in (steps, self.subsets @ steps):  # one card, and any of them together
            reached = pawns.new_zeros(REACH + 2, pawns.shape[2])
            reached.scatter_(0, sums.flatten(0, 1).clamp(0, REACH + 1).long(), 1)
            reached[:: REACH + 1] = 0
            lane_squares, eaten = (
                reached.gather(0, way.flatten(0, -2).clamp(max=REACH + 1).long()).view_as(way).amax(-2)
                for way in (to_lane, to_pawn)
            )
            parts += [reached[1:-1], lane_squares, eaten.sum(1), (eaten * pawns).sum(1) / self.length]
        return parts
