// What the table says, beyond the server's own words. A message is a title and a text.

import { FAILED, STOPPED, make, seatChip, waitInWords } from "./page.js";

const COLOURS = { prune: "purple", blanc: "white", rose: "pink", gris: "grey" };

export function teamInWords({ seat, partner }) {
  return ["You are ", seatChip(seat), ` (${COLOURS[seat]}). Your partner is `, seatChip(partner), "."];
}

const capitalised = (words) => words[0].toUpperCase() + words.slice(1);

// A game that could never be saved has no command.
const toRun = (words, command) => (command ? `${words}\n${command} --port ${location.port} --no-browser` : "");

const howToChangeBot = (state, about) =>
  toRun("To change the bot, stop the server with Ctrl+C, and run:", about.commands_without[state.to_move]);

export function troubleInWords({ status, message, wasLate }, state, about) {
  if (status === FAILED && state?.thinking) {
    const advice = `Try again reloads it. ${howToChangeBot(state, about)}`;
    return [`${state.to_move}'s bot has failed`, `${message} ${advice}`];
  }
  if (!about || ![undefined, STOPPED].includes(status)) return ["The game is paused", message];
  const command = wasLate ? about.commands_without[state.to_move] : about.command;
  return ["The game is paused", `${message} ${toRun("Run this, and try again:", command)}`];
}

export function waitForBot(state, wait, about) {
  const status = waitInWords(state.thinking, wait);
  if (wait === "late") return [`${state.to_move} is not answering`, `${status} You can wait. ${howToChangeBot(state, about)}`];
  if (wait === "compiling") return [`${state.to_move} is getting ready`, `${status} Please wait.`];
  return [state.prompt.title, `${status} ${state.prompt.text}`];
}

export function adviceFor(hand) {
  const { title, text } = hand.state.prompt;
  const eating = hand.waiting.filter((choice) => choice.eats_own).map((choice) => choice.words);
  if (eating.length) return [title, `This eats a pawn of your own team. ${eating.join(". ")}.`];
  if (hand.shown) return [title, `${capitalised(hand.shown.words)}. Press Play, or pick another move.`];
  if (hand.shares.length || !hand.choices().some(({ route }) => route.length)) return [title, text];
  if (hand.pawn && hand.listed[0].kind !== "share") return [title, "Pick a lit square, or a move from the list."];
  return [title, hand.state.hand[hand.card]?.advice ?? text];
}

export const labelOfConfirm = (hand) => (hand.shares.length ? "Confirm the 7" : (hand.onlyChoice?.words ?? "Play"));

// In the middle of a 7, the server gives reasons for no other card.
export function whyNot(hand, card) {
  const why = !hand.shares.length && hand.state.obstacles[card]?.card;
  return why ? `The ${card} cannot be played. ${why}` : "Finish the 7 first.";
}

// Before a forced discard, a line for each reason, with the cards that have it.
export function whyStuck({ choices, obstacles }) {
  if (choices[0]?.kind !== "discard") return [];
  const cards = Object.keys(obstacles);
  const cardsWith = (why) => cards.filter((card) => obstacles[card].card === why).join(", ");
  return [...new Set(cards.map((card) => obstacles[card].card))].map((why) => make("p", {}, make("b", {}, `${cardsWith(why)}: `), why));
}
