// What both pages share: calls to the server, and making elements. Text always goes in as text.

export const byId = (id) => document.getElementById(id);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

export async function call(name, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${name}`, body && post).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Lists moves, and keeps the current one in sight. With `onPick`, each is a button.
export function showLog(entries, current, onPick) {
  const log = byId("log");
  const items = entries.map(({ number, seat, words }) => {
    const parts = [make("b", { className: `seat ${seat}` }, seat), make("span", {}, words)];
    const row = onPick
      ? make("button", { onclick: () => onPick(number), tabIndex: -1 }, make("small", {}, number), ...parts)
      : make("div", {}, ...parts);
    return make("li", { ariaCurrent: number === current ? "step" : null }, row);
  });
  log.replaceChildren(...items);
  const last = entries.find(({ number }) => number === current);
  byId("latest").textContent = last ? `${last.seat}: ${last.words}` : "";
  const item = log.querySelector("[aria-current]");
  log.scrollTop = item ? item.offsetTop - log.clientHeight / 2 : 0;
}
