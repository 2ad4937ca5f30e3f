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

// Chances up the side, and round numbers of moves along the bottom.
function scale() {
  const sizes = [1, 2, 5].flatMap((digit) => [1, 10, 100, 1e3, 1e4, 1e5].map((ten) => digit * ten));
  const apart = Math.min(...sizes.filter((size) => moves / size < 8));
  const ticks = Array.from({ length: Math.floor(moves / apart) + 1 }, (_, index) => index * apart);
  return [
    ...[0, 50, 100].map((chance) => shape("text", { class: "chance", x: -6, y: `${100 - chance}%` }, `${chance}%`)),
    ...ticks.map((move) => shape("text", { class: "tick", x: across(move), y: "100%", dy: 15 }, move)),
  ];
}

export function showGraph(answer, length, cursor) {
  [points, moves] = [answer.points, Math.max(length, 1)];
  const curve = shape("svg", { viewBox: `0 0 ${moves} 1`, preserveAspectRatio: "none", width: "100%", height: "100%" });
  curve.append(shape("polyline", { class: "curve", points: points.map(({ move, chance }) => [move, 1 - chance]).join(" ") }));
  const worstOnTop = points.filter(({ loss }) => loss).sort((one, other) => one.loss - other.loss);
  const marks = worstOnTop.map(({ move, seat, chance, loss }) => {
    const place = { cx: across(move), cy: percent(1 - chance), r: Math.min(3 + 30 * loss, 9) };
    const mark = shape("circle", { ...place, class: `mistake ${seat}`, "data-move": move });
    mark.append(shape("title", {}, `Move ${move}: ${seat} gives up ${percent(loss)}, as ${answer.judge} sees it`));
    return mark;
  });
  const even = shape("line", { class: "even", x1: 0, x2: "100%", y1: "50%", y2: "50%" });
  const now = shape("line", { id: "cursor", x1: across(cursor), x2: across(cursor), y1: 0, y2: "100%" });
  graph.replaceChildren(even, curve, now, ...scale(), ...marks);
  byId("legend").textContent = answer.note;
}

// A click on or near a mistake goes to it, and any other to its place in the game.
export function onGraphClick(goTo) {
  graph.onclick = (event) => {
    if (event.target.matches(".mistake")) return goTo(Number(event.target.dataset.move));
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
