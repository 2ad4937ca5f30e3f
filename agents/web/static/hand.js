// What the person holds while picking a move, and what that leaves on offer. It knows no rule.

import { pawnAt } from "./board.js";

export class Hand {
  // `shares` are the choices of a 7 that is not yet confirmed. `card` is a place in the hand, and `pawn` a spot.
  // `shown` is a choice that waits for its button, and `hint` the one that the adviser would take.
  constructor(state, shares, { card, pawn, shown, hint } = {}) {
    Object.assign(this, { state, shares, card, pawn, shown, hint });
  }

  holding(held) {
    return new Hand(this.state, this.shares, held);
  }

  get name() {
    return this.shares.length ? this.shares[0].card : this.state.hand[this.card]?.card;
  }

  // A choice that needs no card from the hand (a deal, a discard, the rest of a 7) is always on offer.
  needsCard(choice) {
    return this.state.hand.some(({ card }) => card === choice.card) && !this.shares.length;
  }

  canPlay(card) {
    return this.state.choices.some((choice) => choice.card === card && this.needsCard(choice));
  }

  choices(pawn) {
    const forCard = this.state.choices.filter((choice) => choice.card === this.name || !this.needsCard(choice));
    return forCard.filter((choice) => !pawn || choice.pawns.includes(pawn));
  }

  // A gift or a discard has no pawn to pick, so it needs only its button.
  get onlyChoice() {
    const [first, ...others] = this.choices();
    return first && !first.route.length && !others.length ? first : undefined;
  }

  get listed() {
    return this.onlyChoice ? [] : this.choices(this.pawn);
  }

  // The whole turn that waits for its button, or nothing.
  get waiting() {
    const choice = this.shown ?? this.onlyChoice;
    return choice ? [choice] : this.state.choices.length ? [] : this.shares;
  }

  // Why the card that is held cannot be played on the pawn there. Without a card, a 7 may still be under way.
  obstacle(spot, whose) {
    const { obstacles } = this.state;
    return obstacles[this.name ?? this.choices()[0]?.card]?.[whose][spot];
  }

  // The lit squares, and over them the pawns that can move. A mark with a `choice` stands for that move.
  marks() {
    const pawns = [...new Set(this.choices().flatMap((choice) => choice.pawns))];
    const mover = this.pawn ?? (pawns.length === 1 ? pawns[0] : undefined);
    const moves = this.choices(mover).filter((choice) => choice.route.length);
    const squares = new Map();
    for (const choice of moves) {
      const spot = choice.route.at(-1);
      // A click on one's own pawn is about that pawn, even where another can land. That move is in the list.
      if (pawns.includes(spot)) continue;
      const hasItsPawn = choice.kind === "switch" ? this.pawn : mover || choice.kind !== "share";
      const isClear = hasItsPawn && moves.filter(({ route }) => route.at(-1) === spot).length === 1;
      const kind = !pawnAt(spot) ? "landing" : choice.eats.includes(spot) ? "eats" : "occupied";
      const label = choice.kind === "share" ? choice.steps : "";
      const isOpen = isClear && !this.obstacle(spot, "own");
      squares.set(spot, isOpen ? { spot, kind, label, choice } : { spot, kind: `${kind} faint` });
    }
    const rings = pawns.map((spot) => {
      const choices = this.choices(spot);
      const choice = choices.length === 1 && choices[0].kind !== "switch" ? choices[0] : undefined; // a J takes two picks
      return { spot, kind: spot === this.pawn ? "held" : "pawn", choice, isMover: true };
    });
    return [...squares.values(), ...rings];
  }
}
