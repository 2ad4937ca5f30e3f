"""TorchRL's wrappers, on our environments. `make examples` runs this script in TorchRL's own virtualenv."""

import gymnasium
import torch
from torchrl.envs import GymWrapper, PettingZooWrapper, check_env_specs

from gnak_env import Rules, env


def check_the_pettingzoo_wrapper():
    table = env(rules=Rules(48))  # it raises on an illegal action
    wrapped = PettingZooWrapper(table, use_mask=True, return_state=True, group_map={"all": table.possible_agents})
    check_env_specs(wrapped)
    wrapped.set_seed(0)
    game = wrapped.rollout(10_000)
    assert (game["all", "mask"].sum(dim=1) == 1).all()
    rewards = [1 if agent.startswith(table.game.winner) else -1 for agent in table.possible_agents]
    assert game["next", "all", "reward"].sum(dim=0).flatten().tolist() == rewards
    check_env_specs(PettingZooWrapper(env(), use_mask=True))


def check_the_gymnasium_wrapper(mode):
    games = gymnasium.make_vec("gnak_env:GnakGnak-v0", 3, autoreset_mode=mode)
    # With no masks nearly every action forfeits, so games end and restart all the time.
    steps = GymWrapper(games, categorical_action_encoding=True).rollout(20, break_when_any_done=False)
    assert steps["next", "done"].any()
    assert torch.equal(steps["next", "reward"] == -1, steps["next", "done"])


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    check_the_pettingzoo_wrapper()
    check_the_gymnasium_wrapper("Disabled")
    check_the_gymnasium_wrapper("SameStep")
    print("TorchRL's PettingZoo and Gymnasium wrappers work")
