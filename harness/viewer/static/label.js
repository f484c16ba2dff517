// The labelling queue. A key or a click counts only for a card that is on show, and is never kept for the next.

import { measureOf, pick, picked, rememberedRater, rememberRater } from "./rater.js";
import { ask, onKey } from "./shared.js";

/** Nobody reads a card faster, so a key or click within it is the second half of a double one. */
const GLANCE_MS = 300;

const find = (id) => document.getElementById(id);
const [queue, name, note, progress, settle, problem, said, byCriterion] =
  ["queue", "rater", "note", "progress", "settle", "problem", "said", "by-criterion"].map(find);
const split = find("splitting").elements;
const address = `${queue.dataset.address}/label`;
const choices = [...queue.querySelectorAll("#controls button")];

let rater = rememberedRater();
let part = JSON.parse(localStorage.getItem(address)) ?? { part: 1, parts: 1 };
let state = { card: null };
let pending = 0;
let lastStep = Promise.resolve(true);
let isSaving = false;

const criteria = () => (byCriterion?.checked ? [...queue.querySelectorAll(".grades")] : []);
const openCriterion = () => criteria().find((row) => picked(row) === null);
const seat = () => ({ ...(rater && { rater }), ...part });
const post = async (action, body) => (await ask(`${address}/${action}`, { ...seat(), ...body })).json();
const line = (textContent) => Object.assign(document.createElement("div"), { textContent });

function progressInWords({ done, needed, settled, card }) {
  if (settled) return `${done} labelled: they settle it, so you may stop. Further labels narrow the interval.`;
  if (done < needed || !card) return `${done} of ${Math.max(done, needed)} labelled`;
  return settle
    ? `${done} labelled: enough to correct the verdict, but they name no winner yet. You may go on.`
    : `${done} labelled. You may stop or go on.`;
}

function showTeam() {
  Object.assign(progress, { max: state.needed, value: state.done });
  const yours = rater && state.yours !== state.done ? ` (${state.yours} by you)` : "";
  find("count").textContent = progressInWords(state).replace(" labelled", ` labelled${yours}`);
  find("agreement").replaceChildren(...state.agreement.map(line));
  const percent = Number((100 * state.overlap).toFixed(4));
  const own = part.parts > 1 ? ` You take part ${part.part} of ${part.parts}.` : "";
  find("split").textContent = `${percent}%: ${state.split}${own}`;
  [split.overlap.value, split.part.value, split.parts.value] = [percent, part.part, part.parts];
  if (settle) settle.disabled = !(state.done >= state.needed || state.settled);
}

function showCard(isNew) {
  const card = rater && state.card;
  find("unnamed").hidden = find("start").hidden = Boolean(rater);
  find("controls").hidden = !rater;
  find("finished").hidden = Boolean(card || !rater || state.problem);
  find("card").hidden = note.hidden = !card;
  for (const button of choices) button.disabled = !card && button.value !== "undo";
  if (!card || !isNew) return;
  // The server has made every text safe to show.
  for (const [id, html] of Object.entries(card.html)) find(id).innerHTML = html;
  find("reference").parentElement.hidden = !card.html.reference;
  find("partial").hidden = !card.partial;
  note.value = state.note ?? "";
  for (const row of queue.querySelectorAll(".grades")) pick(row, null);
  showCriteria();
  scrollToCard();
}

/** As little as shows the last turn that was asked, and once labelling is under way, the start of the answers. */
function scrollToCard() {
  scrollTo(0, 0);
  const floor = innerHeight - queue.querySelector(".keys").offsetHeight - 48;
  const isHidden = (element) => element?.getBoundingClientRect().top > floor;
  if (isSaving && isHidden(find("left"))) find("card").scrollIntoView();
  if (isHidden(find("question").lastElementChild)) find("question").lastElementChild.scrollIntoView();
}

function showCriteria() {
  if (!byCriterion) return;
  find("criteria").hidden = !byCriterion.checked;
  for (const row of criteria()) row.ariaCurrent = row === openCriterion();
}

function complain(text) {
  problem.textContent = text;
  problem.hidden = !text;
}

/** Run `step` after those before it, and show the state that it gives. Resolves to whether it worked. */
function inTurn(step, failed) {
  pending += 1;
  queue.ariaBusy = true;
  lastStep = lastStep.then(async () => {
    complain("");
    try {
      const before = find("card").hidden ? null : state.card.item;
      const next = await step();
      if (!next) return true;
      state = next.problem ? { ...state, ...next, card: null } : next;
      if (next.problem) complain(`That is saved, but the queue cannot go on. ${next.problem}`);
      showTeam();
      showCard(state.card?.item !== before);
      queue.dataset.fresh = "";
      await new Promise((resume) => setTimeout(resume, GLANCE_MS));
      delete queue.dataset.fresh;
      return true;
    } catch (error) {
      complain(`${failed}${error.message}`);
      return false;
    } finally {
      isSaving = false;
      queue.ariaBusy = --pending > 0;
    }
  });
  return lastStep;
}

const load = () => inTurn(async () => (await ask(`${address}/card?${new URLSearchParams(seat())}`)).json(), "");

function answer(button) {
  if (openCriterion()) return (said.textContent = `First grade ${measureOf(openCriterion())}.`);
  const graded = Object.fromEntries(criteria().map((row) => [measureOf(row), picked(row)]));
  const given = { ...seat(), item: state.card.item, choice: button.value, criteria: graded, note: note.value };
  save(async () => {
    const next = await post("answer", given);
    said.textContent = `Saved: ${button.firstChild.textContent.trim().toLowerCase()}.`;
    return next;
  });
}

function undo() {
  const graded = state.card && criteria().findLast((row) => picked(row) !== null);
  if (graded) return grade(graded, null);
  if (state.last === null) return (said.textContent = "You have no label to take back.");
  save(async () => {
    const next = await post("undo", { item: state.last });
    said.textContent = next.undone ? "Took back your last label." : "Your labels have changed elsewhere, so none was taken back.";
    return next;
  });
}

function save(step) {
  said.textContent = "";
  isSaving = true;
  inTurn(step, "Not saved. ");
}

function grade(row, value) {
  pick(row, value);
  showCriteria();
  (openCriterion() ?? row).scrollIntoView({ block: "nearest" });
  said.textContent = openCriterion() ? `Next: ${measureOf(openCriterion())}.` : "Next: the answer as a whole.";
}

function press(button) {
  if (pending || !rater || button.disabled) return;
  const row = button.closest(".grades");
  if (row) grade(row, Number(button.value));
  else if (button.value === "undo") undo();
  else answer(button);
}

const withKey = (buttons, key) => buttons.find((button) => button.ariaKeyShortcuts?.toLowerCase().split(" ").includes(key));

onKey((event) => {
  const key = event.key.toLowerCase();
  if (key === "n" && state.card) return (note.focus(), true);
  const button = withKey([...(openCriterion()?.querySelectorAll("button") ?? []), ...choices], key);
  // A key that is held down would label cards that nobody read.
  if (button && !event.repeat) press(button);
  return Boolean(button);
});
// Enter clicks the button in focus again for as long as it is held.
queue.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());

for (const button of queue.querySelectorAll(".choices button")) {
  button.addEventListener("click", (event) => {
    if (event.detail < 2) press(button);
    // Left in focus after a click, it would label again when space is pressed to scroll.
    if (event.detail) button.blur();
  });
}

note.addEventListener("keydown", (event) => {
  if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
  event.preventDefault();
  note.blur();
});

function rename() {
  const given = (name.value = name.value.trim() || rater);
  if (given === rater) return;
  rememberRater((rater = given));
  load();
}
name.addEventListener("change", rename);
find("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  rename();
  if (rater) name.blur();
});

find("splitting").addEventListener("input", () => (split.part.max = split.parts.value));
find("splitting").addEventListener("submit", async (event) => {
  event.preventDefault();
  const overlap = split.overlap.value / 100;
  part = { part: Number(split.part.value), parts: Number(split.parts.value) };
  localStorage.setItem(address, JSON.stringify(part));
  document.activeElement.blur();
  event.target.parentElement.open = false;
  if (Math.abs(overlap - state.overlap) < 1e-6) load();
  else inTurn(() => post("overlap", { overlap }), "Not saved. ");
});

byCriterion?.addEventListener("change", () => {
  localStorage.setItem("by-criterion", byCriterion.checked);
  byCriterion.blur();
  showCriteria();
});

settle?.addEventListener("click", async () => {
  // A label that was on its way and failed must be seen first. A second click then records without it.
  if (isSaving && !(await lastStep)) return;
  inTurn(async () => location.assign((await ask(`${queue.dataset.address}/settle`, {})).url), "Not recorded. ");
});

addEventListener("beforeunload", (event) => isSaving && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && load());

if (byCriterion) byCriterion.checked = localStorage.getItem("by-criterion") !== "false";
name.value = rater;
if (!rater) name.focus();
load();
