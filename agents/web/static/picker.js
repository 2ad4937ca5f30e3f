// The list of a file's games, a page at a time.

import { byId, make } from "./page.js";

function teams(seats) {
  const team = (first) => [...new Set([first, first + 2].map((seat) => seats[seat].player || seats[seat].seat))].join("+");
  return seats.length ? `${team(0)} against ${team(1)}` : "";
}

// `ask(first)` gets the games from that number on. `current()` is the number of the open game.
export function setUpPicker(ask, current, onPick, onError) {
  function pick(game) {
    byId("picker").close();
    onPick(game);
  }

  async function showPage(first) {
    const { count, page, games } = await ask(first);
    const rows = games.map(({ game, seats, result, moves }) => {
      const isOpen = game === current();
      const facts = [result, `${moves} moves`].filter(Boolean).join(", ");
      const parts = [make("b", {}, game), make("span", {}, teams(seats), make("small", {}, facts))];
      return make("button", { className: "game", ariaCurrent: isOpen || null, onclick: () => pick(game) }, ...parts);
    });
    byId("games").replaceChildren(...rows);
    if (!byId("picker").open) byId("picker").showModal();
    byId("games").scrollTop = 0;
    byId("count").textContent = `of ${count.toLocaleString("en")}`;
    byId("number").max = count;
    for (const [id, next] of [["earlier", Math.max(first - page, 1)], ["later", first + page]]) {
      byId(id).disabled = next === first || next > count;
      byId(id).onclick = () => showPage(next).catch(onError);
    }
  }

  byId("pick").onclick = () => showPage(Math.max(current() - 3, 1)).catch(onError);
  byId("close").onclick = () => byId("picker").close();
  byId("number").onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.reportValidity()) return;
    event.preventDefault(); // or the key would press the button that gets the focus back
    pick(event.target.valueAsNumber);
  };
}
