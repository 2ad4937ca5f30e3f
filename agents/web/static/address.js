// A place in a replay is { game, move, seat }, and the page's address holds it. A seat of null sees every card.
// The address also says which of the policies rates the moves, counted from 1.

const EVERY_CARD = "all";
let timer;

export function readAddress(start) {
  if (!location.hash) return start.place;
  const { game, move, seat } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return {
    game: parseInt(game) || start.place.game,
    move: move === "worst" ? move : parseInt(move) || 0,
    seat: seat === EVERY_CARD ? null : seat || start.place.seat,
  };
}

export function readRater(start) {
  const index = new URLSearchParams(location.hash.slice(1)).get("policy") - 1;
  return index in start.policies ? index : 0;
}

export function writeAddress(start, { game, move, seat }, rater) {
  const view = seat || start.place.seat ? `&seat=${seat ?? EVERY_CARD}` : "";
  const hash = `#game=${game}&move=${move}${view}${rater ? `&policy=${rater + 1}` : ""}`;
  clearTimeout(timer); // browsers limit how often the address may change
  timer = setTimeout(() => {
    history.replaceState(null, "", hash);
    sessionStorage.replay = JSON.stringify({ file: start.file, hash });
  }, 50);
}

// One that this tab wrote for another file says nothing about this one.
export function dropForeignAddress(start) {
  const { file, hash } = JSON.parse(sessionStorage.replay ?? "{}");
  if (file !== start.file && hash === location.hash) history.replaceState(null, "", location.pathname);
}
