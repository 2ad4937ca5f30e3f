// The rules in a dialog, and the meaning of the game's own words wherever the page uses them.

import { byId, make, write } from "./page.js";

let entrant = ""; // the sentence that explains the word

const dialog = make("dialog", { id: "guide", ariaLabel: "The rules" });
document.body.append(dialog);
byId("help").onclick = () => {
  dialog.showModal();
  dialog.lastChild.scrollTop = 0;
};

// Under each heading are terms and what they mean. The keys are left out on a touch screen.
export function setGuide(guide, keys) {
  entrant = `An entrant is ${new Map(Object.values(guide).flat()).get("Entrant").replace(/^A/, "a")}`;
  const parts = Object.entries({ ...guide, "The keys": Object.entries(keys) }).map(([heading, terms]) => {
    const rows = terms.flatMap(([term, meaning]) => [make("dt", {}, term), make("dd", {}, meaning)]);
    return make("div", { className: heading === "The keys" ? "keys" : "" }, make("h3", {}, heading), make("dl", {}, ...rows));
  });
  const close = make("button", { onclick: () => dialog.close() }, "Close");
  const top = make("div", { className: "row" }, make("h2", {}, "How to play"), close);
  dialog.replaceChildren(top, make("div", { className: "scrolls", tabIndex: 0, autofocus: true }, ...parts));
}

export const explained = (words) => (words.includes("entrant") ? `${words} ${entrant}` : words);

// For the words of the lists, unless the page already explains them.
export function explainTerms() {
  write("terms", "");
  const said = document.querySelector("main").textContent;
  if (said.includes("entrant") && !said.includes(entrant)) write("terms", entrant);
}
