// The page of `gnak play`. The server lists the legal moves, and this only helps to pick one of them.

import { pawnAt, showMarks, showPath, showPicture, withPath } from "./board.js";
import { byId, call, hasModifier, make, showLog, sleep } from "./page.js";

const PAUSE_AFTER_A_MOVE = 800;
const PAUSE_AFTER_A_CARD = 550;
const STALE = 409;

const main = document.querySelector("main");
let state;
let shares = []; // of a 7 that is not yet confirmed
let held = {}; // the card (its place in the hand), the pawn, the hinted choice, and one that waits for a second step
let sharesEatOwn = []; // for each share
let isBusy = false;
let usesKeyboard = false;

const pace = () => Number(byId("pace").value);
const notify = (words) => (byId("notice").textContent = words);
const heldCard = () => state.hand[held.card]?.card;

// Talking to the server

// Runs one thing at a time, then lets the bots play until it is the person's turn.
async function perform(task) {
  if (isBusy) return;
  main.ariaBusy = isBusy = true;
  byId("retry").hidden = true;
  notify("");
  try {
    await task().catch(catchUp);
    while (state.waits_for === "bot") await advance().catch(catchUp);
  } catch (error) {
    notify(error.message);
    byId("retry").hidden = false;
  }
  main.ariaBusy = isBusy = false;
  if (state) showControls();
  focusNextStep();
}

async function catchUp(error) {
  if (error.status !== STALE) throw error;
  await load(); // another tab has played
}

async function load() {
  await show(await call("state"), 0);
}

async function advance() {
  const pause = state.picture.motions.length ? PAUSE_AFTER_A_MOVE : PAUSE_AFTER_A_CARD;
  const [next] = await Promise.all([call("advance", { turn: state.turn }), sleep(pause * pace())]);
  await show(next, pace());
}

async function show(next, slidePace, nextShares = []) {
  state = next;
  shares = nextShares;
  held = shares.length ? { card: held.card } : {};
  byId("title").textContent = state.prompt.title;
  byId("gifts").textContent = state.gifts;
  showLog(state.log.toReversed(), state.log.at(-1)?.number);
  const slide = showPicture(state.picture, slidePace);
  showControls();
  await slide;
}

async function tryShares(actions, slidePace) {
  const { card } = held;
  await show(await (actions.length ? call("draft", { turn: state.turn, actions }) : call("state")), slidePace, actions);
  held = { card };
}

// A move that eats a pawn of one's own team waits for a second step. For a 7, that is its confirmation.
function play(choice, isSure = false) {
  if (choice.kind === "share") {
    sharesEatOwn[shares.length] = choice.eats_own;
    return perform(() => tryShares([...shares, choice.action], pace() / 2));
  }
  if (choice.eats_own && !isSure) return hold({ ...held, doubt: choice });
  perform(async () => show(await call("move", { turn: state.turn, actions: [choice.action] }), pace()));
}

async function askForHint() {
  notify(`${(await call("about")).adviser} is thinking.`);
  const { action, adviser } = await call("hint", { turn: state.turn, actions: shares });
  const hint = state.choices.find((choice) => choice.action === action);
  const card = shares.length ? held.card : state.hand.findIndex(({ card }) => card === hint.card);
  held = { card, pawn: hint.pawns[0], hint };
  notify(`The first move is what ${adviser} would play.`);
}

async function save() {
  const [{ file }, { resumed }] = [await call("save", { turn: state.turn }), await call("about")];
  notify(`Saved as ${file}.${resumed ? ` ${resumed} is left as it was.` : ""}`);
}

// Picking a move

function hold(next) {
  if (isBusy) return;
  held = next;
  notify("");
  showControls();
  focusNextStep();
}

// A choice that needs no card from the hand (a deal, a discard, the rest of a 7) is always on offer.
function choicesForCard() {
  return isBusy ? [] : state.choices.filter((choice) => choice.card === heldCard() || !needsCard(choice));
}

function needsCard(choice) {
  return state.hand.some(({ card }) => card === choice.card) && !shares.length;
}

function choicesForPawn(spot) {
  return choicesForCard().filter((choice) => !spot || choice.pawns.includes(spot));
}

function pickPawn(spot) {
  const choices = choicesForPawn(spot);
  if (choices.length === 1) play(choices[0]);
  else hold({ card: held.card, pawn: spot === held.pawn ? undefined : spot });
}

function marks() {
  const pawns = [...new Set(choicesForCard().flatMap((choice) => choice.pawns))];
  const heldPawn = held.pawn ?? (pawns.length === 1 ? pawns[0] : undefined);
  const bySpot = new Map();
  const moves = choicesForPawn(heldPawn).filter((choice) => choice.route.length);
  for (const choice of moves) {
    const spot = choice.route.at(-1);
    const isClear = moves.filter(({ route }) => route.at(-1) === spot).length === 1;
    const look = !pawnAt(spot) ? "landing" : choice.eats.includes(spot) ? "eats" : "occupied";
    const label = choice.kind === "share" && heldPawn ? choice.steps : "";
    const isOpen = heldPawn || (isClear && choice.kind !== "share");
    const open = { spot, kind: look, label, choice, onPick: () => play(choice) };
    bySpot.set(spot, isOpen ? open : { spot, kind: `${look} faint` });
  }
  for (const spot of pawns) {
    // A click on another of one's pawns picks it, even where the held pawn can land. That move is in the list.
    const choices = choicesForPawn(spot);
    const choice = choices.length === 1 ? choices[0] : undefined;
    bySpot.set(spot, { spot, kind: spot === held.pawn ? "held" : "pawn", choice, onPick: () => pickPawn(spot) });
  }
  return [...bySpot.values()];
}

// Showing the controls

function cardButton({ card, power, is_special }, index) {
  const isPlayable = !isBusy && state.choices.some((choice) => choice.card === card && needsCard(choice));
  const properties = {
    className: `card ${is_special ? "special" : ""} ${state.waits_for === "you" && !isBusy ? "" : "waiting"}`,
    disabled: !isPlayable,
    ariaPressed: index === held.card,
    ariaKeyShortcuts: index + 1,
    onclick: () => hold({ card: index === held.card ? undefined : index }),
  };
  return make("button", properties, make("b", {}, card), make("small", {}, power));
}

function choiceButton(choice) {
  const className = `choice ${choice.route.length ? "" : "primary"} ${choice === held.hint ? "hinted" : ""}`;
  const properties = { className, value: choice.action, onclick: () => play(choice) };
  return withPath(make("button", properties, make("span", {}, choice.words)), choice);
}

function advice() {
  if (held.doubt) return `This move eats a pawn of your own team: ${held.doubt.words}.`;
  if (state.thinking) return `${state.thinking} is thinking. ${state.prompt.text}`;
  const isPickingAPawn = !shares.length && choicesForCard().some(({ route }) => route.length);
  return (isPickingAPawn && state.hand[held.card]?.advice) || state.prompt.text;
}

function showControls() {
  const eatsOwn = sharesEatOwn.slice(0, shares.length).some(Boolean);
  byId("text").textContent = advice();
  byId("sure").hidden = byId("cancel").hidden = !held.doubt || isBusy;
  byId("confirm").textContent = eatsOwn ? "Confirm the 7, eating your own team's pawn" : "Confirm the 7";
  byId("confirm").className = eatsOwn ? "danger" : "primary";
  byId("hand").replaceChildren(...state.hand.map(cardButton));
  const hintFirst = (one, other) => (other === held.hint) - (one === held.hint);
  byId("choices").replaceChildren(...choicesForPawn(held.pawn).sort(hintFirst).map(choiceButton));
  byId("confirm").hidden = !shares.length || state.choices.length > 0;
  byId("back").hidden = !shares.length;
  byId("hint").hidden = !state.waits_for;
  byId("hint").disabled = isBusy || !state.choices.length;
  byId("download").hidden = Boolean(state.waits_for);
  for (const id of ["confirm", "back", "restart"]) byId(id).disabled = isBusy;
  showMarks(marks());
  showPath(held.doubt ?? held.hint);
}

function focusNextStep() {
  if (!usesKeyboard) return;
  const steps = ["#cancel:not([hidden])", ".choice", "#confirm:not([hidden])", ".card:enabled", "#download:not([hidden])"];
  steps.map((selector) => document.querySelector(selector)).find(Boolean)?.focus();
}

function moveFocus(selector, step) {
  const buttons = [...document.querySelectorAll(selector)];
  const index = buttons.indexOf(document.activeElement);
  buttons.at(index < 0 ? 0 : (index + step) % buttons.length)?.focus();
}

// Buttons and keys

byId("confirm").onclick = () => perform(async () => show(await call("move", { turn: state.turn, actions: shares }), 0));
byId("back").onclick = () => shares.length && perform(() => tryShares(shares.slice(0, -1), 0));
byId("hint").onclick = () => perform(askForHint);
byId("board").addEventListener("click", (event) => {
  const card = event.target.closest(`[data-panel="${state?.seat}"] [data-card]`);
  if (card) byId("hand").children[card.dataset.card].click();
});
byId("retry").onclick = () => perform(load);
byId("sure").onclick = () => play(held.doubt, true);
byId("cancel").onclick = () => hold({ ...held, doubt: undefined });
byId("save").onclick = () => save().catch((error) => notify(error.message));
byId("restart").onclick = () => {
  if (state.waits_for && !confirm("Give up this game and start another?")) return;
  perform(async () => show(await call("restart", { turn: state.turn }), 0));
};
byId("pace").value = localStorage.pace ?? "1";
byId("pace").onchange = () => (localStorage.pace = pace());

const KEYS = {
  ArrowLeft: () => moveFocus(".card:enabled", -1),
  ArrowRight: () => moveFocus(".card:enabled", 1),
  ArrowUp: () => moveFocus(".choice", -1),
  ArrowDown: () => moveFocus(".choice", 1),
  Escape: () => hold(held.pawn || held.doubt || shares.length ? { card: held.card } : {}),
  Backspace: () => byId("back").click(),
  h: () => byId("hint").click(),
  H: () => byId("hint").click(),
};

// The second click of a double click would land on whatever the first has put under the pointer.
const REPEATABLE = "#back, summary";
addEventListener("click", (event) => event.detail > 1 && !event.target.closest(REPEATABLE) && event.stopPropagation(), true);
addEventListener("pointerdown", () => (usesKeyboard = false));
addEventListener("keydown", (event) => {
  usesKeyboard = true;
  if (event.repeat && !/^(Arrow|Page|Tab)/.test(event.key)) return event.preventDefault(); // a held key acts once
  if (hasModifier(event) || (event.target.matches("select, #log") && event.key.startsWith("Arrow"))) return;
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code); // by position, since a French keyboard shifts its digits
  const handle = digit ? () => byId("hand").children[digit[1] - 1]?.click() : KEYS[event.key];
  if (!handle) return;
  event.preventDefault();
  handle();
});

perform(load);
