import json

from gnak_env import Game, read_records
from tests.support import DATA

SAMPLE = DATA / "records-v1.jsonl"
LAST_CARD_A_SEVEN = {"to_move": "prune", "pawns": {"prune": [10, 30], "blanc": [12]}, "hands": {"prune": ["7"]}}


def share(state, pawn, steps):
    (choice,) = (choice for choice in state["choices"] if (choice["pawns"], choice["steps"]) == ([pawn], steps))
    return choice["action"]


def test_bad_requests_get_a_4xx_and_change_nothing(play):
    site = play(position=LAST_CARD_A_SEVEN)
    state = site.get("state").data
    turn, whole, part = state["turn"], share(state, "10", 7), share(state, "10", 3)
    good = json.dumps({"turn": turn, "actions": [whole]})
    requests = [
        (422, {"turn": turn, "actions": [0]}, {}),
        (422, {"turn": turn, "actions": [10**30]}, {}),
        (422, {"turn": turn, "actions": []}, {}),
        (422, {"turn": turn, "actions": [part]}, {}),
        (422, {"turn": turn, "actions": [whole, 0]}, {}),
        (409, {"turn": "old", "actions": [whole]}, {}),
        (400, {"turn": 0, "actions": [whole]}, {}),
        (400, {"turn": turn, "actions": [True]}, {}),
        (400, {"turn": turn, "actions": whole}, {}),
        (400, {"turn": turn}, {}),
        (400, {"turn": turn, "actions": [whole], "policy": "file.py:name"}, {}),
        (400, {"\ud800": 1}, {}),
        (400, good[:-1], {}),
        (400, b"\xff", {}),
        (400, "[" * 1000, {}),
        (413, good + " " * 5000, {}),
        (413, iter([good.encode(), b" " * 5000]), {}),
        (415, good, {"Content-Type": "text/plain"}),
        (403, good, {"Origin": "http://example.com"}),
        (403, good, {"Origin": "null"}),
        (403, good, {"Origin": f"http://127.0.0.1:{site.port + 1}"}),
        (403, good, {"Host": f"localhost.example.com:{site.port}"}),
    ]
    for status, body, headers in requests:
        answer = site.request("POST", "/api/move", json.dumps(body) if isinstance(body, dict) else body, headers)
        assert (answer.status, list(answer.data)) == (status, ["error"]), body
    assert site.post("advance", turn=turn).status == 409
    assert site.post("save", file="elsewhere.jsonl").status == 400
    assert site.get("move").status == 405
    assert site.request("GET", "/static/../app.py").status == 404
    assert site.request("GET", "/", headers={"Host": "example.com"}).status == 403
    assert site.get("state").data == state
    assert [site.request("POST", "/api/move", good).status for _ in range(2)] == [200, 409]


def test_a_draft_plays_nothing_and_does_not_show_the_next_deal(play):
    deck = {"prune": ["K"] * 4, "blanc": ["2"] * 4, "rose": ["3"] * 4, "gris": ["5"] * 4}
    site = play(position=LAST_CARD_A_SEVEN | {"deck": deck})
    state = site.get("state").data
    turn = {"turn": state["turn"], "actions": [share(state, "10", 7)]}
    draft = site.post("draft", **turn)
    assert (draft.data["choices"], draft.data["hand"]) == ([], state["hand"])
    assert 'data-spot="17"' in draft.data["picture"]["svg"]
    assert ">K<" not in draft.text
    assert site.get("state").data == state
    assert ">K<" in site.post("move", **turn).text


def test_the_page_is_told_the_same_whatever_the_hidden_cards(play):
    game = Game(123456789)
    game.step(0)
    seat, told = game.to_position()["dealer"], []
    for twin in (game, game.resample(seat, seed=1)):
        site = play("--seat", seat, position=twin.to_position())
        states = [site.get("state").data]
        while states[-1]["waits_for"] == "bot":
            states.append(site.post("advance", turn=states[-1]["turn"]).data)
        hint = site.post("hint", turn=states[-1]["turn"], actions=[]).data
        told.append(([state | {"turn": None} for state in states], hint, site.post("save").status))
        assert len(states) == 4
        assert site.get("record").status == 409
    assert told[0] == told[1]


def test_a_saved_game_is_resumed_where_it_stopped(play, tmp_path):
    site = play("--seed", 4, "--seat", "Gris", "--against", "random+greedy")
    state = site.get("state").data
    while len(state["log"]) < 12:
        mine = {"actions": [choice["action"] for choice in state["choices"][-1:]]} if state["choices"] else {}
        state = site.post("move" if mine else "advance", turn=state["turn"], **mine).data
        assert site.post("save").data == {"file": "game-1.jsonl"}
    (record,) = read_records(tmp_path / "saved" / "game-1.jsonl")
    assert record.players == {"prune": "random", "blanc": "greedy", "rose": "greedy", "gris": "human"}
    resumed = play("--resume", tmp_path / "saved" / "game-1.jsonl", "--against", "random+greedy")
    assert resumed.get("state").data | {"turn": None} == state | {"turn": None}
    assert resumed.post("save").data == {"file": "game-2.jsonl"}


def test_a_failing_policy_is_named_without_its_words(play, tmp_path, capsys):
    (tmp_path / "broken.py").write_text("def policy(observations, masks):\n    raise KeyError('my cards')\n")
    site = play("--seat", "blanc", "--against", f"{tmp_path / 'broken.py'}:policy", position=LAST_CARD_A_SEVEN)
    state = site.get("state").data
    answer = site.post("advance", turn=state["turn"])
    assert (answer.status, "broken.py" in answer.text, "my cards" in answer.text) == (500, True, False)
    assert "my cards" in capsys.readouterr().err
    assert site.get("state").data == state


def test_a_replay_rates_moves_only_for_those_who_see_the_cards(start):
    site, record = start("replay", SAMPLE, "--policy", "greedy"), next(read_records(SAMPLE))
    game = record.game_after(2)
    rated = site.post("ratings", move=2, seat=None, policy=0).data["choices"]
    assert sorted(choice["action"] for choice in rated) == game.legal_actions()
    assert [choice["score"] for choice in rated] == sorted((choice["score"] for choice in rated), reverse=True)
    assert [choice["action"] for choice in rated if choice["played"]] == [record.actions[2]]
    other = "rose" if game.to_move == "prune" else "prune"
    assert site.post("ratings", move=2, seat=other, policy=0).data["choices"] == []
    for bad in ({"move": -1}, {"move": 10**6}, {"seat": "bleu"}, {"policy": 1}, {"policy": "random"}):
        assert site.post("ratings", **{"move": 2, "seat": None, "policy": 0} | bad).status == 400
