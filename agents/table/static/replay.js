// The page of `gnak replay`.

import { showPicture, withPath } from "./board.js";
import { byId, call, hasModifier, make, showLog, sleep } from "./page.js";

const PAUSE_BETWEEN_MOVES = 650;

const main = document.querySelector("main");
const summary = await call("summary");
let move = 0;
let request = 0; // the number of the newest, which alone is shown
let fetching = Promise.resolve();
let run = null; // a token for the automatic play under way

// While scrubbing, requests wait in line, and those that are already out of date are never sent.
async function goTo(target) {
  const pace = target === move + 1 && target <= summary.moves ? 1 : 0;
  move = Math.max(0, Math.min(target, summary.moves));
  const mine = ++request;
  const where = { move, seat: byId("view").value || null };
  const ask = (name, body) => (fetching = fetching.catch(() => {}).then(() => mine === request && call(name, body)));
  main.ariaBusy = true;
  showPlace();
  try {
    const frame = await ask("frame", where);
    if (!frame) return;
    const slide = showPicture(frame.picture, pace);
    showLog(frame.log, frame.move, jumpTo);
    showRatings({ note: "", choices: [] });
    const ratings = await ask("ratings", { ...where, policy: byId("policy").selectedIndex });
    if (mine !== request) return;
    showRatings(ratings);
    byId("notice").textContent = "";
    main.ariaBusy = false;
    await slide;
  } catch (error) {
    byId("notice").textContent = error.message;
    main.ariaBusy = false;
    setRun(null);
  }
}

function jumpTo(target) {
  setRun(null);
  goTo(target);
}

function showPlace() {
  byId("title").textContent = `Move ${move} of ${summary.moves}`;
  byId("scrub").value = move;
  sessionStorage.place = JSON.stringify({ title: summary.title, move, view: byId("view").value });
}

function showRatings({ note, choices }) {
  const scores = choices.map(({ score }) => score).filter((score) => score !== null);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const rows = choices.map((choice) => {
    const words = make("span", {}, choice.words, choice.played ? " (played)" : "");
    const score = make("b", {}, choice.score?.toFixed(Math.max(-low, high) < 10 ? 3 : 1) ?? "–");
    const row = make("div", { className: `choice rating ${choice.played ? "played" : ""}`, tabIndex: 0 }, words, score);
    row.style.setProperty("--share", `${high > low ? (100 * ((choice.score ?? low) - low)) / (high - low) : 100}%`);
    return withPath(row, choice);
  });
  byId("note").textContent = note;
  byId("choices").replaceChildren(...rows);
}

function setRun(token) {
  run = token;
  byId("run").textContent = run ? "Pause" : "Play";
}

async function toggleRun() {
  const mine = Symbol();
  setRun(run ? null : mine);
  if (run === mine && move === summary.moves) await goTo(0);
  while (run === mine && move < summary.moves) {
    await goTo(move + 1);
    await sleep(PAUSE_BETWEEN_MOVES);
  }
  if (run === mine) setRun(null);
}

byId("text").textContent = `${summary.title}: ${summary.result}`;
byId("scrub").max = summary.moves;
byId("view").append(...summary.seats.map(({ seat, player }) => new Option(player ? `${seat} (${player})` : seat, seat)));
byId("policy").append(...summary.policies.map((name) => new Option(name)));

byId("first").onclick = () => jumpTo(0);
byId("previous").onclick = () => jumpTo(move - 1);
byId("next").onclick = () => jumpTo(move + 1);
byId("last").onclick = () => jumpTo(summary.moves);
byId("run").onclick = toggleRun;
byId("scrub").oninput = () => jumpTo(byId("scrub").valueAsNumber);
byId("view").onchange = byId("policy").onchange = () => goTo(move);

addEventListener("keydown", (event) => {
  const button = { Home: "first", ArrowLeft: "previous", ArrowRight: "next", End: "last", " ": "run" }[event.key];
  const ownsKey = event.target.matches(event.key === " " ? "select, button" : "select");
  if (!button || ownsKey || hasModifier(event)) return;
  event.preventDefault();
  byId(button).click();
});

const kept = JSON.parse(sessionStorage.place ?? "{}"); // from before a reload
const place = kept.title === summary.title ? kept : { move: 0, view: summary.first_view ?? "" };
byId("view").value = place.view;
goTo(place.move);
