// The page of `gnak play`. The server lists the legal moves, and this only helps to pick one of them.

import { onBoardClick, showMarks, showPicture, withPath } from "./board.js";
import { explainTerms, explained, setGuide } from "./guide.js";
import { Hand } from "./hand.js";
import { FAILED, STALE, byId, call, callPolicy, hasModifier, make, showLog, sleep, waitInWords, write } from "./page.js";
import { adviceFor, labelOfConfirm, teamInWords, troubleInWords, waitForBot, whyNot, whyStuck } from "./words.js";

const PAUSE_AFTER_A_MOVE = 800;
const PAUSE_AFTER_A_CARD = 550;

const main = document.querySelector("main");
let state, about, hand;
let isBusy = false;
let wait = "thinking"; // of the bot that is to move
let trouble = null; // the error that has stopped the game
let hinting = null; // ends the wait for a hint
let hasStirred = false; // whether the person has begun on a move since asking for that hint
let input = null; // "mouse", "touch" or "keyboard": what the person used last

const pace = () => Number(byId("pace").value);
const canPick = () => !isBusy && !trouble && state?.waits_for === "you";
const actionsOf = (choices) => choices.map(({ action }) => action);

// Words that change by themselves get a fixed height, so that the moves below them stay under the pointer.
function notify(words, willChange = false) {
  write("notice", words);
  byId("notice").classList.toggle("steady", willChange);
}

// Talking to the server

// Runs one thing at a time, then lets the bots play until it is the person's turn.
async function perform(task) {
  if (isBusy) return;
  dropHint();
  main.ariaBusy = isBusy = true;
  trouble = null;
  notify("");
  try {
    await task().catch((error) => catchUp(error, "Nothing was played"));
    while (state.waits_for === "bot") await advance().catch(catchUp);
  } catch (error) {
    trouble = error;
  }
  main.ariaBusy = isBusy = false;
  showControls();
  focusNextStep();
}

async function catchUp(error, lost) {
  if (error.status !== STALE) throw error;
  await load();
  if (lost) notify(`${lost}: this tab was out of date. It now shows the game as it stands.`);
}

// The game gets its file at once, so that the commands that the page gives can resume it. The state tells of a failure.
async function load() {
  showAbout(await call("about"));
  if (!about.command) await call("save", {}).catch(() => {});
  await show(await call("state"), 0);
}

async function advance() {
  const pause = state.picture.motions.length ? PAUSE_AFTER_A_MOVE : PAUSE_AFTER_A_CARD;
  const asked = callPolicy("advance", { turn: state.turn }, (next) => ((wait = next), showWords()));
  const [next] = await Promise.all([asked, sleep(pause * pace())])
    .catch((error) => Promise.reject(Object.assign(error, { wasLate: wait === "late" })))
    .finally(() => (wait = "thinking"));
  await show(next, pace());
}

async function show(next, slidePace, shares = []) {
  if (!about.file && next.turn !== state?.turn) showAbout(await call("about"));
  const isInASeven = next.turn === state?.turn && (shares.length || hand.shares.length);
  [state, hand] = [next, new Hand(next, shares, isInASeven ? { card: hand.card } : {})];
  showLog(state.log.toReversed(), state.log.at(-1)?.number);
  const slide = showPicture(state.picture, slidePace);
  showControls();
  await slide;
}

async function tryShares(shares, slidePace) {
  await show(await call("draft", { turn: state.turn, actions: actionsOf(shares) }), slidePace, shares);
}

function play(choices, slidePace) {
  perform(async () => show(await call("move", { turn: state.turn, actions: actionsOf(choices) }), slidePace));
}

// The person can play on meanwhile, and a pick drops the hint. Once they have stirred, it comes as words alone.
async function askForHint() {
  const { signal } = (hinting = new AbortController());
  const tell = (wait) => signal.aborted || notify(`${waitInWords(about.adviser, wait)} You can play on without the hint.`, true);
  hasStirred = false;
  tell("thinking");
  showDock();
  try {
    const { action } = await callPolicy("hint", { turn: state.turn, actions: actionsOf(hand.shares) }, tell, signal);
    if (signal.aborted) return;
    const hint = state.choices.find((choice) => choice.action === action);
    const advice = `${about.adviser} advises: ${hint.words}.`;
    const card = hand.shares.length ? hand.card : state.hand.findIndex(({ card }) => card === hint.card);
    if (hasStirred) endHint(advice);
    else hold({ card, pawn: hint.pawns[0], hint }, advice);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === STALE) return perform(() => catchUp(error, "There is no hint"));
    endHint(`${error.message}${error.status === FAILED ? " You can play on without the hint." : ""}`);
  }
}

// Leaves the pick and the focus as they are.
function endHint(words) {
  dropHint();
  notify(words, true);
  showDock();
  explainTerms();
}

function dropHint() {
  hinting?.abort();
  hinting = null;
}

async function save() {
  await call("save", { turn: state.turn });
  showAbout(await call("about"));
  state.is_unsaved = false;
  byId("unsaved").hidden = true;
  notify(`Saved as ${about.file}.${about.resumed ? ` ${about.resumed} is left as it was.` : ""}`);
}

// It works while a bot hangs, and a reload then ends the wait.
function restart() {
  if (state.waits_for && !confirm("Leave this game and start another?")) return;
  const ask = () => call("restart", { turn: state.turn });
  if (isBusy) ask().then(() => location.reload(), (error) => notify(error.message));
  else perform(() => ask().then(load, (error) => catchUp(error, "No new game was started")));
}

// Picking a move

function hold(held, notice = "") {
  if (!canPick()) return;
  dropHint();
  hand = hand.holding(held);
  notify(explained(notice));
  showControls();
  focusNextStep();
}

// A finger cannot hover, so its tap only shows a move. So does any pick that eats a pawn of one's own team.
// A share is only tried out, and the whole 7 then waits for the same buttons.
function pick(choice, pawn = hand.pawn) {
  if (!canPick()) return;
  if (choice.kind === "share") return perform(() => tryShares([...hand.shares, choice], pace() / 2));
  if (choice.eats_own || input === "touch") return hold({ ...hand, pawn, shown: choice });
  play([choice], pace());
}

function pickCard(index) {
  const { card } = state.hand[index];
  if (!canPick()) return;
  if (!hand.canPlay(card)) return hold(hand.shares.length ? { card: hand.card } : {}, whyNot(hand, card));
  hold({ card: index === hand.card ? undefined : index });
}

function pickOnBoard({ spot, mark, card }) {
  if (!canPick()) return;
  if (card?.closest(`[data-panel="${state.seat}"]`)) return pickCard(Number(card.dataset.card));
  if (mark?.choice) return pick(mark.choice, mark.isMover ? spot : hand.pawn);
  if (mark?.isMover) return hold({ card: hand.card, pawn: spot === hand.pawn ? undefined : spot });
  const lacksCard = !hand.name && state.hand.some(({ card }) => hand.canPlay(card));
  const step = mark ? "Pick the pawn to move first." : lacksCard && "Pick a card first.";
  const why = spot && (hand.obstacle(spot, "own") || step || hand.obstacle(spot, "others"));
  hold({ card: hand.card, pawn: hand.pawn }, why || "");
}

// Showing the controls

function showAbout(next) {
  about = next;
  setGuide(about.guide, KEYS_IN_WORDS);
  write("kept", about.file ? `The game is kept in ${about.file} as you play.` : "");
}

function cardButton({ card, power, is_special }, index) {
  const look = !canPick() ? "waiting" : hand.canPlay(card) ? "playable" : "unplayable";
  const properties = {
    className: `card ${look} ${is_special ? "special" : ""}`,
    disabled: !canPick(),
    title: look === "unplayable" ? whyNot(hand, card) : "",
    ariaPressed: index === hand.card,
    ariaKeyShortcuts: index + 1,
    onclick: () => pickCard(index),
  };
  return make("button", properties, make("b", {}, card), make("small", {}, power));
}

function choiceButton(choice) {
  const looks = [choice.kind === "deal" && "deal", choice === hand.hint && "hinted", choice === hand.shown && "shown"];
  const properties = { className: ["choice", ...looks.filter(Boolean)].join(" "), value: choice.action, onclick: () => pick(choice) };
  return withPath(make("button", properties, make("span", {}, choice.words)), choice);
}

function showWords() {
  const [title, text] = trouble ? troubleInWords(trouble, state, about) : state.thinking ? waitForBot(state, wait, about) : adviceFor(hand);
  write("title", title);
  write("text", text);
  byId("text").classList.toggle("urgent", Boolean(trouble || wait === "late" || hand?.waiting.length));
}

// Each button of the dock has a place of its own, which never moves and where no move is picked.
// So the one that plays cannot appear under the finger that has just picked the move, nor just beside a card.
function showDock() {
  const turn = canPick() ? hand.waiting : [];
  const eatsOwn = turn.some((choice) => choice.eats_own);
  const shown = {
    hint: state.waits_for,
    cancel: canPick() && hand.shown,
    back: hand.shares.length && !trouble,
    confirm: turn.length && !eatsOwn,
    sure: eatsOwn,
    review: !state.waits_for && !trouble,
    download: !state.waits_for,
    unsaved: state.is_unsaved,
  };
  for (const [id, isShown] of Object.entries(shown)) byId(id).hidden = !isShown;
  byId("confirm").textContent = labelOfConfirm(hand);
  byId("hint").textContent = hinting ? "No hint" : "Hint";
  byId("hint").disabled = !canPick() || !state.choices.length;
  byId("review").href = `replay/#game=${state.games_ended}&move=worst&seat=${state.seat}`;
}

function showControls() {
  showWords();
  byId("retry").hidden = !trouble;
  if (!state) return;
  byId("who").replaceChildren(...teamInWords(state));
  write("gifts", state.gifts);
  byId("hand").replaceChildren(...state.hand.map(cardButton));
  const hintFirst = (one, other) => (other === hand.hint) - (one === hand.hint);
  byId("choices").replaceChildren(...(canPick() ? hand.listed : []).sort(hintFirst).map(choiceButton));
  byId("why").replaceChildren(...(canPick() ? whyStuck(state) : []));
  showDock();
  showMarks(canPick() ? hand.marks() : [], hand.shown ?? hand.hint);
  explainTerms();
}

// The button that eats one's own pawn is not among these. On a new page, the arrows reach the cards and the moves.
function focusNextStep() {
  const steps = ["#retry", "#cancel", ".choice", "#confirm", "#back", ".card.playable", "#review"];
  const next = steps.map((selector) => document.querySelector(`${selector}:not([hidden])`)).find(Boolean);
  if (input === "keyboard" || (!input && next?.closest("#dock"))) next?.focus();
}

function moveFocus(selector, step) {
  const buttons = [...document.querySelectorAll(selector)];
  const index = buttons.indexOf(document.activeElement);
  if (!buttons.length && document.activeElement === document.body) focusNextStep();
  buttons.at(index < 0 ? 0 : (index + step) % buttons.length)?.focus();
}

// Buttons and keys

onBoardClick(pickOnBoard);
byId("confirm").onclick = byId("sure").onclick = () => play(hand.waiting, hand.shares.length ? 0 : pace());
byId("back").onclick = () => hand.shares.length && perform(() => tryShares(hand.shares.slice(0, -1), 0));
byId("cancel").onclick = () => hold({ ...hand, shown: undefined });
byId("hint").onclick = () => (hinting ? endHint("") : canPick() && askForHint());
for (const id of ["board", "hand", "choices", "confirm"]) byId(id).addEventListener("pointermove", () => (hasStirred = true));
byId("retry").onclick = () => perform(load);
byId("save").onclick = () => save().catch((error) => notify(error.message));
byId("restart").onclick = restart;
byId("pace").value = localStorage.pace ?? "1";
byId("pace").onchange = () => (localStorage.pace = pace());

const KEYS = {
  ArrowLeft: () => moveFocus(".card.playable", -1),
  ArrowRight: () => moveFocus(".card.playable", 1),
  ArrowUp: () => moveFocus(".choice", -1),
  ArrowDown: () => moveFocus(".choice", 1),
  Escape: () => hold(hand.pawn || hand.shown || hand.shares.length ? { card: hand.card } : {}),
  Backspace: () => byId("back").click(),
  h: () => byId("hint").click(),
  H: () => byId("hint").click(),
};
const KEYS_IN_WORDS = {
  "1 to 5": "Pick a card.",
  "↑ ↓": "Go through its moves.",
  Enter: "Plays one.",
  Esc: "Lets go.",
  Backspace: "Takes back a share of a 7.",
  H: "Gives a hint.",
};

// The second click of a double click would land on whatever the first has put under the pointer.
// A tap on the board plays nothing, and two quick ones may well be meant for neighbouring squares.
const isRepeatable = ({ target }) => target.closest(input === "touch" ? "#back, #board" : "#back");
addEventListener("click", (event) => event.detail > 1 && !isRepeatable(event) && event.stopPropagation(), true);
addEventListener("pointerdown", (event) => (input = event.pointerType === "mouse" ? "mouse" : "touch"), true);
addEventListener("keydown", (event) => {
  input = "keyboard";
  hasStirred ||= /^(Arrow|Tab)/.test(event.key);
  if (event.repeat && !/^(Arrow|Page|Tab)/.test(event.key)) return event.preventDefault(); // a held key acts once
  if (!state || hasModifier(event) || byId("guide").open) return;
  if (event.target.matches("select, #log") && event.key.startsWith("Arrow")) return;
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code); // by position, since a French keyboard shifts its digits
  const handle = digit ? () => byId("hand").children[digit[1] - 1]?.click() : KEYS[event.key];
  if (!handle) return;
  event.preventDefault();
  handle();
});

perform(load);
