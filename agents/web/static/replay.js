// The page of `gnak replay`.

import { dropForeignAddress, readAddress, readRater, writeAddress } from "./address.js";
import { showPicture, withPath } from "./board.js";
import { mistakes, onGraphClick, percent, showGraph } from "./graph.js";
import { explainTerms, setGuide } from "./guide.js";
import { STALE, byId, call, callPolicy, hasModifier, make, showLog, sleep, waitInWords, write } from "./page.js";
import { setUpPicker } from "./picker.js";

const PAUSE_BETWEEN_MOVES = 650;
const NO_GRAPH = { note: "", points: [] };

const main = document.querySelector("main");
const start = await call("summary").catch(fail);
const { source } = start;
let shown; // the place that the whole page shows
let wanted; // the place that it is on its way to
let opened; // the facts of the game that is shown
let shownRater = 0;
let graph = NO_GRAPH;
let request = 0; // the number of the newest, which alone is shown
let run = null; // a token for the automatic play under way
const lines = {};

// While scrubbing, requests wait in line, and those that are already out of date are never sent.
// The board and each policy have a line of their own, so that a slow policy holds up nothing else.
async function ask(line, number, send) {
  const asked = (lines[line] ?? Promise.resolve()).then(() => number === request && send());
  lines[line] = asked.catch(() => {});
  const answer = await asked;
  return number === request && answer;
}

// Nothing on the page changes until the new board has come.
async function goTo(change, notice = "") {
  const place = (wanted = { ...wanted, ...change });
  const mine = ++request;
  const failIfNewest = (error) => mine === request && fail(error);
  main.ariaBusy = true;
  try {
    const { game } = place;
    const facts = game === shown?.game ? opened : await ask("board", mine, () => call("open", { game, source }));
    if (!facts) return;
    place.move = Math.max(0, Math.min(place.move, facts.moves));
    const frame = await ask("board", mine, () => call("frame", { ...place, source }));
    if (!frame) return;
    write("notice", notice);
    const slide = showFrame(facts, frame);
    Promise.all([judge(mine), rate(mine)]).then(() => mine === request && (main.ariaBusy = false), failIfNewest);
    await slide;
  } catch (error) {
    failIfNewest(error);
  }
}

// Meanwhile, the element with this id says what the page is waiting for. A late answer to an old request is given up.
function askPolicy(name, body, policy, id) {
  const [mine, waiting] = [request, new AbortController()];
  function tell(wait) {
    if (wait === "late" && mine !== request) waiting.abort();
    else if ([undefined, shownRater].includes(body.policy)) write(id, waitInWords(policy, wait));
  }
  return callPolicy(name, { ...body, source }, tell, waiting.signal).catch((error) => {
    write(id, "");
    throw error;
  });
}

async function judge(number) {
  const answer = await ask("judge", number, () => askPolicy("graph", shown, "The judge", "legend"));
  if (!answer) return;
  graph = answer;
  showVerdicts(answer.mistake);
}

async function rate(number) {
  const policy = (shownRater = byId("policy").selectedIndex);
  const answer = await ask(policy, number, () => askPolicy("ratings", { ...shown, policy }, start.policies[policy], "note"));
  if (answer) showRatings(answer);
}

// Goes to the move that the judge names, unless the person has gone elsewhere by then.
async function goToVerdict(name, body) {
  const mine = ++request;
  setRun(null);
  main.ariaBusy = true;
  const tell = (wait) => mine === request && write("notice", waitInWords("The judge", wait));
  const answer = await callPolicy(name, { ...body, source }, tell).catch(fail);
  if (answer && mine === request) await goTo({ ...body, move: answer.move }, answer.note);
}

function fail(error) {
  if (error.status === STALE) return location.reload(); // another gnak replay now serves this address
  write("notice", error.message);
  main.ariaBusy = false;
  byId("picker").close();
  if (!byId("board").firstChild) return;
  setRun(null);
  wanted = shown;
  byId("policy").selectedIndex = shownRater;
  showPlace();
}

function jumpTo(move) {
  if (move === undefined || !shown) return;
  setRun(null);
  goTo({ move });
}

function showFrame(facts, { move, seat, picture, log, result }) {
  const isSameView = facts === opened && seat === shown.seat;
  const pace = isSameView && move === shown.move + 1 ? 1 : 0;
  if (facts !== opened) {
    const seats = facts.seats.map(({ seat, player }) => new Option(player ? `${seat} (${player})` : seat, seat));
    byId("view").replaceChildren(new Option("All cards", ""), ...seats);
    byId("scrub").max = facts.moves;
    setGuide(facts.guide, KEYS_IN_WORDS);
  }
  opened = facts;
  wanted = shown = { game: facts.game, move, seat };
  write("text", result ? `${facts.title}: ${result}` : facts.title);
  showPlace();
  showLog(log, move, jumpTo);
  showRatings({ note: "", choices: [] });
  graph = isSameView ? { ...graph, points: graph.points.filter((point) => !seat || point.move <= move) } : NO_GRAPH;
  showVerdicts(null);
  return showPicture(picture, pace);
}

function showPlace() {
  write("title", `Move ${shown.move} of ${opened.moves}`);
  byId("scrub").value = shown.move;
  byId("view").value = shown.seat ?? "";
  writeAddress(start, shown, byId("policy").selectedIndex);
}

const mistakeBefore = () => mistakes().findLast((move) => move < wanted.move);
const mistakeAfter = () => mistakes().find((move) => move > wanted.move);

function showVerdicts(mistake) {
  showGraph(graph, opened.moves, shown.move);
  byId("back").disabled = !mistakeBefore();
  byId("on").disabled = shown.seat ? shown.move === opened.moves : !mistakeAfter();
  const { seat, played, best, loss } = mistake ?? {};
  const lines = seat ? [`${seat} gave up ${percent(loss)}, as ${graph.judge} sees it`, `Played: ${played}`, `Best: ${best}`] : [];
  byId("mistake").replaceChildren(...lines.map((line) => make("p", {}, line)));
  explainTerms();
}

function showRatings({ note, choices }) {
  const scores = choices.map(({ score }) => score).filter((score) => score !== null);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const rows = choices.map((choice) => {
    const rest = (choice.rest ?? []).map((share) => make("small", {}, share));
    const words = make("span", {}, choice.words, choice.played ? " (played)" : "", ...rest);
    const score = make("b", {}, choice.score?.toFixed(Math.max(-low, high) < 10 ? 3 : 1) ?? "–");
    const row = make("div", { className: `choice rating ${choice.played ? "played" : ""}`, tabIndex: 0 }, words, score);
    row.style.setProperty("--share", `${high > low ? (100 * ((choice.score ?? low) - low)) / (high - low) : 100}%`);
    return withPath(row, choice);
  });
  byId("note").textContent = note;
  byId("choices").replaceChildren(...rows);
  explainTerms();
}

function setRun(token) {
  run = token;
  byId("run").textContent = run ? "Pause" : "Play";
}

async function toggleRun() {
  const mine = Symbol();
  setRun(run ? null : mine);
  if (run === mine && shown.move === opened.moves) await goTo({ move: 0 });
  while (run === mine && shown.move < opened.moves) {
    await goTo({ move: wanted.move + 1 });
    await sleep(PAUSE_BETWEEN_MOVES);
  }
  if (run === mine) setRun(null);
}

// An address that leads nowhere leaves the page where it was, or else where the command starts.
async function openAddress() {
  const { move, ...view } = readAddress(start);
  byId("policy").selectedIndex = readRater(start);
  setRun(null);
  await goTo({ ...view, move: move === "worst" ? 0 : move }); // so that there is a board while the judge thinks
  if (move === "worst" && shown?.game === view.game) await goToVerdict("worst_move", view);
  if (!shown && !start.has_table) await goTo(start.place, byId("notice").textContent);
}

byId("policy").append(...start.policies.map((name) => new Option(name)));
byId("raters").hidden = start.policies.length < 2;
byId("table-link").hidden = !start.has_table;
onGraphClick(jumpTo);
setUpPicker(
  (first) => call("games", { ...shown, first, source }),
  () => shown?.game ?? 1,
  (game) => (setRun(null), goTo({ game, move: 0, seat: shown?.seat ?? null })),
  fail,
);

byId("back").onclick = () => jumpTo(mistakeBefore());
byId("on").onclick = () => shown && (shown.seat ? goToVerdict("next_mistake", wanted) : jumpTo(mistakeAfter()));
byId("worst").onclick = () => shown && goToVerdict("worst_move", wanted);
byId("first").onclick = () => jumpTo(0);
byId("previous").onclick = () => jumpTo(wanted?.move - 1);
byId("next").onclick = () => jumpTo(wanted?.move + 1);
byId("last").onclick = () => jumpTo(opened?.moves);
byId("run").onclick = () => shown && toggleRun();
byId("scrub").oninput = () => jumpTo(byId("scrub").valueAsNumber);
byId("view").onchange = () => goTo({ seat: byId("view").value || null });
byId("policy").onchange = () => goTo({});

// These keys work the same whatever has the focus. Enter presses a button, and the up and down arrows go through a menu.
const KEYS = { Home: "first", ArrowLeft: "previous", ArrowRight: "next", End: "last", " ": "run", n: "on", p: "back", w: "worst" };
const KEYS_IN_WORDS = {
  "← →": "Step.",
  "Home, End": "Jump.",
  Space: "Plays or pauses.",
  "N, P, W": "Go to the next mistake, the previous one, or the worst move.",
};
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    const button = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
    if (!button || hasModifier(event) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (type === "keydown" && !(event.repeat && button === "run")) byId(button).click();
  });
}

addEventListener("hashchange", openAddress);
dropForeignAddress(start);
openAddress();
