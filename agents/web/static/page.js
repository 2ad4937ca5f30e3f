// What both pages share: calls to the server, and making elements. Text always goes in as text.

export const byId = (id) => document.getElementById(id);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

export const [STALE, FAILED, STOPPED] = [409, 500, 503];
const PATIENCE_SECONDS = 10;

function noAnswer() {
  throw new Error("The server does not answer. Is it still running?");
}

export async function call(name, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal };
  const response = await fetch(`api/${name}`, body && post).catch(noAnswer);
  const answer = await response.json().catch(noAnswer); // a server that is cut off may still send a bare 500
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// A call that asks a policy. Each second, `onWait` hears whether that is "thinking", "compiling" or "late".
export async function callPolicy(name, body, onWait, signal) {
  let since = Date.now();
  let isWaiting = true;
  const timer = setInterval(async () => {
    const { is_compiling } = await call("progress").catch(() => ({}));
    if (is_compiling) since = Date.now();
    const isLate = Date.now() - since >= 1000 * PATIENCE_SECONDS;
    if (isWaiting) onWait(is_compiling ? "compiling" : isLate ? "late" : "thinking");
  }, 1000);
  try {
    return await call(name, body, signal);
  } finally {
    isWaiting = false;
    clearInterval(timer);
  }
}

export function waitInWords(policy, wait) {
  if (wait === "compiling") return `${policy} is compiling its code. That happens once, and takes up to a minute.`;
  if (wait === "late") return `${policy} has not answered for over ${PATIENCE_SECONDS} seconds, and may be stuck.`;
  return `${policy} is thinking.`;
}

// A screen reader would say it again if it were written again.
export function write(id, words) {
  if (byId(id).textContent !== words) byId(id).textContent = words;
}

export const seatChip = (seat) => make("b", { className: `seat ${seat}` }, seat);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Lists moves, and keeps the current one in sight. With `onPick`, each is a button.
export function showLog(entries, current, onPick) {
  const log = byId("log");
  const items = entries.map(({ number, seat, words }) => {
    const parts = [seatChip(seat), make("span", {}, words)];
    const row = onPick
      ? make("button", { onclick: () => onPick(number), tabIndex: -1 }, make("small", {}, number), ...parts)
      : make("div", {}, ...parts);
    return make("li", { ariaCurrent: number === current ? "step" : null }, row);
  });
  log.replaceChildren(...items);
  const last = entries.find(({ number }) => number === current);
  byId("latest").textContent = last ? `${last.seat}: ${last.words}` : "";
  centreLog();
}

function centreLog() {
  const [log, item] = [byId("log"), document.querySelector("#log [aria-current]")];
  log.scrollTop = item ? item.offsetTop - (log.clientHeight - item.offsetHeight) / 2 : 0;
}

new ResizeObserver(centreLog).observe(byId("log")); // a verdict that comes later takes some of its room
