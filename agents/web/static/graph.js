// The chance of winning along a game, with the mistakes marked.

import { shape } from "./board.js";
import { byId } from "./page.js";

const REACH_OF_A_CLICK = 12; // pixels

const graph = byId("graph");
let points = [];
let moves = 1;

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const mistakes = () => points.filter(({ loss }) => loss).map(({ move }) => move);
const across = (move) => `${(100 * move) / moves}%`;

export function showGraph(answer, length) {
  [points, moves] = [answer.points, Math.max(length, 1)];
  const curve = shape("svg", { viewBox: `0 0 ${moves} 1`, preserveAspectRatio: "none", width: "100%", height: "100%" });
  curve.append(shape("polyline", { class: "curve", points: points.map(({ move, chance }) => [move, 1 - chance]).join(" ") }));
  const marks = points.filter(({ loss }) => loss).map(({ move, seat, chance, loss }) => {
    const place = { cx: across(move), cy: percent(1 - chance), r: Math.min(3 + 30 * loss, 9) };
    const mark = shape("circle", { ...place, class: `mistake ${seat}`, "data-move": move });
    mark.append(shape("title", {}, `Move ${move}: ${seat} gives up ${percent(loss)}, as ${answer.judge} sees it`));
    return mark;
  });
  const even = shape("line", { class: "even", x1: 0, x2: "100%", y1: "50%", y2: "50%" });
  graph.replaceChildren(even, curve, shape("line", { id: "cursor", y1: 0, y2: "100%" }), ...marks);
  graph.style.display = points.length ? "" : "none";
  byId("legend").textContent = answer.note;
}

export function showCursor(move) {
  for (const end of ["x1", "x2"]) byId("cursor")?.setAttribute(end, across(move));
}

// A click near a mistake goes to it, and any other to its place in the game.
export function onGraphClick(goTo) {
  graph.onclick = (event) => {
    const distance = (mark) => {
      const { x, y, width, height } = mark.getBoundingClientRect();
      return Math.hypot(x + width / 2 - event.clientX, y + height / 2 - event.clientY);
    };
    const [nearest] = [...graph.querySelectorAll(".mistake")].sort((one, other) => distance(one) - distance(other));
    const { left, width } = graph.getBoundingClientRect();
    const isNear = nearest && distance(nearest) < REACH_OF_A_CLICK;
    goTo(isNear ? Number(nearest.dataset.move) : Math.round((moves * (event.clientX - left)) / width));
  };
}
