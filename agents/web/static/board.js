// Shows the server's picture, slides its pawns, and lays marks over it.

import { byId } from "./page.js";

const STEP_MILLISECONDS = 85;
const JUMP_MILLISECONDS = 450;

const board = byId("board");
let picture, markLayer, pathLayer;
let marks = [];
let pinned; // the choice whose path shows while nothing is pointed at

export function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function ring(spot, className, extraRadius) {
  const [cx, cy] = picture.points[spot];
  return shape("circle", { cx, cy, r: picture.radius + extraRadius, class: className, "data-mark": spot });
}

export const pawnAt = (spot) => board.querySelector(`[data-spot="${spot}"]`);

// Resolves when the pawns have arrived. A pace of 0 puts them in place at once.
export async function showPicture(next, pace = 0) {
  picture = next;
  const svg = new DOMParser().parseFromString(picture.svg, "image/svg+xml").documentElement;
  svg.setAttribute("aria-label", svg.querySelector("title").textContent);
  svg.querySelector("title").remove(); // it would pop up over the whole board
  svg.querySelector("[data-pawn]").before((pathLayer = shape("g", {})));
  svg.append((markLayer = shape("g", {})));
  board.replaceChildren(svg);
  showMarks([]);
  if (!pace || !picture.motions.length || matchMedia("(prefers-reduced-motion: reduce)").matches) return;

  const timeFor = (route) => pace * Math.max(JUMP_MILLISECONDS, STEP_MILLISECONDS * route.length);
  const moverTime = timeFor(picture.motions[0].route);
  for (const mark of svg.querySelectorAll(".last-move")) mark.animate({ opacity: [0, 0, 1] }, moverTime);
  const slides = picture.motions.toReversed().map(({ route, wait }) => {
    const [endX, endY] = picture.points[route.at(-1)];
    const translate = route.map((spot) => picture.points[spot]).map(([x, y]) => `${x - endX}px ${y - endY}px`);
    const pawn = pawnAt(route.at(-1));
    markLayer.before(pawn); // over the pawns that it passes
    const timing = { duration: timeFor(route), delay: wait * moverTime, fill: "backwards", easing: "ease-in-out" };
    return pawn.animate({ translate }, timing).finished;
  });
  await Promise.allSettled(slides);
}

// Each mark is { spot, kind, label, choice }, and a later one lies on top. Pointing at one shows the path of its choice.
export function showMarks(next, choiceToShow) {
  [marks, pinned] = [next, choiceToShow];
  board.classList.toggle("choosing", marks.length > 0);
  showPath(pinned);
  markLayer.replaceChildren();
  for (const { spot, kind, label } of marks) {
    markLayer.append(ring(spot, `mark ${kind}`, pawnAt(spot) ? 8 : 0));
    const [x, y] = picture.points[spot];
    if (label && !pawnAt(spot)) markLayer.append(shape("text", { x, y: y + 7, class: "mark-label" }, label));
  }
}

function showPath(choice) {
  pathLayer.replaceChildren();
  if (!choice?.route.length) return;
  const points = choice.route.map((spot) => picture.points[spot]).join(" ");
  const width = choice.route.length > 2 ? 2 * picture.radius : 8;
  pathLayer.append(
    shape("polyline", { points, class: "path", "stroke-width": width }),
    ring(choice.route.at(-1), "path-end", 5),
    ...choice.eats.map((spot) => ring(spot, "path-end eats", 5)),
  );
}

// Makes an element show a choice's path while it is pointed at or has the focus.
export function withPath(element, choice) {
  element.onpointerenter = element.onfocus = () => showPath(choice);
  element.onpointerleave = element.onblur = () => showPath(pinned);
  return element;
}

// What is drawn under the pointer, and never what is merely near. A pawn wins over a neighbour's ring.
function under({ clientX, clientY }) {
  const stack = document.elementsFromPoint(clientX, clientY);
  const topmost = (selector) => stack.map((element) => element.closest(selector)).find(Boolean);
  const spot = topmost("[data-spot]")?.dataset.spot ?? topmost("[data-mark]")?.dataset.mark;
  return { spot, mark: marks.find((mark) => mark.spot === spot), card: topmost("[data-card]") };
}

// `onPick` gets { spot, mark, card }, with those that were not under the pointer left undefined.
export function onBoardClick(onPick) {
  let pressed; // a phone moves its click to a target nearby, but reports the press where it was
  board.onpointerdown = (event) => (pressed = event);
  board.onclick = (event) => {
    if (!picture) return;
    const target = under(pressed ?? event);
    const hasSlipped = pressed?.pointerType === "mouse" && under(event).spot !== target.spot;
    if (!hasSlipped) onPick(target);
  };
  board.onpointermove = (event) => event.pointerType === "mouse" && picture && showPath(under(event).mark?.choice ?? pinned);
  board.onpointerleave = () => picture && showPath(pinned);
}
