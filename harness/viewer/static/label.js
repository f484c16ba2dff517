// The labelling queue. Keys are taken strictly in turn: each answers the card that the one before brought up.

import { ask, onKey } from "./shared.js";

const KEYS = { 1: "left", arrowleft: "left", 2: "right", arrowright: "right", t: "tie", u: "undo" };
const NAMES = { left: "answer 1", right: "answer 2", tie: "tie" };

const [queue, rater, progress, settle, problem, said] = ["queue", "rater", "progress", "settle", "problem", "said"]
  .map((id) => document.getElementById(id));
const address = `${queue.dataset.address}/label`;

const waiting = [];
let card = null;

const piece = (textContent, index) =>
  Object.assign(document.createElement("div"), { textContent, className: index ? "more" : "" });

const image = ({ source, name }) =>
  source
    ? Object.assign(document.createElement("img"), { src: source, alt: "An image of the question", className: "asked" })
    : Object.assign(document.createElement("p"), { textContent: name, className: "quiet" });

function show(state) {
  card = state.card;
  progress.value = state.done;
  const enough = state.done >= progress.max;
  document.getElementById("count").textContent = state.settled
    ? `${state.done} labelled: they settle it, so you may stop. Further labels narrow the interval.`
    : enough && card
      ? `${state.done} labelled: enough to correct the verdict, but they name no winner yet. You may go on.`
      : `${state.done} of ${progress.max} labelled`;
  settle.querySelector("button").disabled = !(enough || state.settled);
  document.getElementById("card").hidden = !card;
  document.getElementById("finished").hidden = Boolean(card);
  if (!card) return;
  for (const name of ["question", "reference", "left", "right"]) {
    const box = document.getElementById(name);
    box.replaceChildren(...card[name].map(piece));
    box.scrollTop = 0;
  }
  document.getElementById("images").replaceChildren(...card.images.map(image));
  document.getElementById("reference").parentElement.hidden = !card.reference.length;
  scrollTo(0, 0);
}

async function perform(action) {
  if (action === "load") return show(await (await ask(`${address}/card`)).json());
  if (action === "undo") {
    const state = await (await ask(`${address}/undo`, { rater: rater.value })).json();
    said.textContent = state.undone ? "Took back your last label." : "You have no label to take back.";
    return show(state);
  }
  if (!card) return;
  const answer = { rater: rater.value, item: card.item, choice: action };
  show(await (await ask(`${address}/answer`, answer)).json());
  said.textContent = `Saved: ${NAMES[action]}.`;
}

async function take(action) {
  if (waiting.push(action) > 1) return;
  queue.ariaBusy = true;
  problem.hidden = true;
  try {
    for (; waiting.length; waiting.shift()) await perform(waiting[0]);
  } catch (error) {
    // The later keys were meant for cards that never came.
    waiting.length = 0;
    problem.textContent = `${action === "load" ? "" : "Not saved. "}${error.message}`;
    problem.hidden = false;
  }
  queue.ariaBusy = false;
}

onKey((event) => {
  const action = KEYS[event.key.toLowerCase()];
  // A key that is held down would label cards that nobody read.
  if (action && !event.repeat) take(action);
  return Boolean(action);
});
for (const button of queue.querySelectorAll(".choices button")) {
  button.addEventListener("click", (event) => {
    take(button.value);
    // Left in focus after a click, it would label again when space is pressed to scroll.
    if (event.detail) button.blur();
  });
}

settle.addEventListener("submit", async (event) => {
  event.preventDefault();
  settle.querySelector("button").disabled = true;
  while (waiting.length) await new Promise((resume) => setTimeout(resume, 20));
  if (problem.hidden) settle.submit();
});
addEventListener("beforeunload", (event) => {
  if (waiting.some((action) => action !== "load")) event.preventDefault();
});

rater.value = localStorage.getItem("rater") || rater.value;
rater.addEventListener("change", () => localStorage.setItem("rater", rater.value.trim()));
rater.addEventListener("keydown", ({ key }) => key === "Enter" && rater.blur());
take("load");
