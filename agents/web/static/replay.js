// The page of `gnak replay`.

import { showPicture, withPath } from "./board.js";
import { mistakes, onGraphClick, percent, showCursor, showGraph } from "./graph.js";
import { byId, call, hasModifier, make, showLog, sleep } from "./page.js";
import { setUpPicker } from "./picker.js";

const PAUSE_BETWEEN_MOVES = 650;
const STALE = 409;

const main = document.querySelector("main");
const start = await call("summary");
const { source } = start;
let summary = start; // of the game that is open
let move = 0;
let graphed = ""; // the game and the view that the graph shows
let request = 0; // the number of the newest, which alone is shown
let fetching = Promise.resolve();
let run = null; // a token for the automatic play under way

// While scrubbing, requests wait in line, and those that are already out of date are never sent.
async function goTo(target) {
  const pace = target === move + 1 && target <= summary.moves ? 1 : 0;
  move = Math.max(0, Math.min(target, summary.moves));
  const mine = ++request;
  const view = { seat: byId("view").value || null, game: summary.game, source };
  const where = { move, ...view };
  const ask = async (name, body) => {
    const answer = await (fetching = fetching.catch(() => {}).then(() => mine === request && call(name, body)));
    return mine === request && answer;
  };
  main.ariaBusy = true;
  showPlace();
  try {
    const frame = await ask("frame", where);
    if (!frame) return;
    const slide = showPicture(frame.picture, pace);
    showLog(frame.log, frame.move, jumpTo);
    showRatings({ note: "", choices: [] });
    showMistake({});
    const graph = graphed !== JSON.stringify(view) && (await ask("graph", view));
    if (graph) {
      graphed = JSON.stringify(view);
      showGraph(graph, summary.moves);
    }
    const mistake = await ask("mistake", where);
    if (!mistake) return;
    showMistake(mistake);
    showPlace();
    const ratings = await ask("ratings", { ...where, policy: byId("policy").selectedIndex });
    if (!ratings) return;
    showRatings(ratings);
    byId("notice").textContent = "";
    main.ariaBusy = false;
    await slide;
  } catch (error) {
    fail(error);
  }
}

function fail(error) {
  if (error.status === STALE) return location.reload(); // another gnak replay now serves this address
  byId("notice").textContent = error.message;
  main.ariaBusy = false;
  setRun(null);
}

function jumpTo(target) {
  if (target === undefined) return;
  setRun(null);
  goTo(target);
}

async function openGame(game, target = 0) {
  main.ariaBusy = true;
  setRun(null);
  summary = await call("open", { game, source });
  const view = byId("view").value;
  const seats = summary.seats.map(({ seat, player }) => new Option(player ? `${seat} (${player})` : seat, seat));
  byId("view").replaceChildren(new Option("All cards", ""), ...seats);
  byId("view").value = view;
  byId("text").textContent = `${summary.title}: ${summary.result}`;
  byId("scrub").max = summary.moves;
  move = target;
  await goTo(target);
}

const mistakeBefore = () => mistakes().findLast((number) => number < move);
const mistakeAfter = () => mistakes().find((number) => number > move);

function showPlace() {
  byId("title").textContent = `Move ${move} of ${summary.moves}`;
  byId("scrub").value = move;
  byId("back").disabled = !mistakeBefore();
  byId("on").disabled = !mistakeAfter();
  showCursor(move);
  sessionStorage.replay = JSON.stringify({ source, view: byId("view").value });
  clearTimeout(showPlace.timer); // browsers limit how often the address may change
  showPlace.timer = setTimeout(() => history.replaceState(null, "", `#game=${summary.game}&move=${move}`), 50);
}

function showMistake({ seat, played, best, loss, judge }) {
  const lines = seat ? [`${seat} gave up ${percent(loss)}, as ${judge} sees it`, `Played: ${played}`, `Best: ${best}`] : [];
  byId("mistake").replaceChildren(...lines.map((line) => make("p", {}, line)));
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

byId("policy").append(...start.policies.map((name) => new Option(name)));
onGraphClick(jumpTo);
setUpPicker((first) => call("games", { first, source }), () => summary.game, (game) => openGame(game).catch(fail), fail);

byId("back").onclick = () => jumpTo(mistakeBefore());
byId("on").onclick = () => jumpTo(mistakeAfter());
byId("first").onclick = () => jumpTo(0);
byId("previous").onclick = () => jumpTo(move - 1);
byId("next").onclick = () => jumpTo(move + 1);
byId("last").onclick = () => jumpTo(summary.moves);
byId("run").onclick = toggleRun;
byId("scrub").oninput = () => jumpTo(byId("scrub").valueAsNumber);
byId("view").onchange = byId("policy").onchange = () => goTo(move);

// These keys work the same whatever has the focus. Enter presses a button, and the up and down arrows go through a menu.
const KEYS = { Home: "first", ArrowLeft: "previous", ArrowRight: "next", End: "last", " ": "run", n: "on", p: "back" };
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    const button = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
    if (!button || hasModifier(event) || byId("picker").open) return;
    event.preventDefault();
    if (type === "keydown" && !(event.repeat && button === "run")) byId(button).click();
  });
}

function openAddress(address) {
  const [game, target] = ["game", "move"].map((name) => parseInt(new URLSearchParams(address).get(name)));
  const asked = openGame(game || start.game, address ? target || 0 : start.first_move);
  asked.catch((error) => openGame(start.game).then(() => fail(error), fail));
}

// The address and the view of a tab that an earlier command opened belong to that command's file.
const kept = JSON.parse(sessionStorage.replay ?? "{}");
const view = kept.source === source ? kept.view : (start.first_view ?? "");
byId("view").replaceChildren(new Option("", view));
addEventListener("hashchange", () => openAddress(location.hash.slice(1)));
openAddress(kept.source && kept.source !== source ? "" : location.hash.slice(1));
