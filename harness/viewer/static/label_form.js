// The form for a label on a trace. Each click is saved at once.

import { measureOf, pick, picked, rememberedRater, rememberRater } from "./rater.js";
import { ask } from "./shared.js";

const form = document.getElementById("label");
const [rater, sample, note, status] = ["#rater", "#sample", "#note", "[role=status]"].map((each) => form.querySelector(each));
const rows = [...form.querySelectorAll(".grades")];
const whole = rows.at(-1);

let shown = JSON.parse(form.dataset.shown);
let savedNote = "";
let sending = Promise.resolve();

/** Show what this rater has given to this sample. A note that is still being written stays. */
function showOwn() {
  const replies = String(shown.samples[sample.value]);
  const own = shown.labels.filter((label) => label.rater === rater.value.trim() && String(label.replies) === replies);
  for (const row of rows) pick(row, own.find((label) => (label.measure ?? null) === measureOf(row))?.value);
  const stored = own.find((label) => label.note)?.note ?? "";
  if (note.value.trim() === savedNote) note.value = stored;
  savedNote = stored;
  form.querySelector("#take-back").hidden = !own.length;
}

/** The list of everyone's labels lies above the form, under its heading, if there are any. */
async function refresh() {
  const page = new DOMParser().parseFromString(await (await ask(location.href)).text(), "text/html");
  const listed = (root) => [root.getElementById("labels")].flatMap((list) => (list ? [list.previousElementSibling, list] : []));
  const top = form.getBoundingClientRect().top;
  for (const element of listed(document)) element.remove();
  form.before(...listed(page));
  // The buttons must not move from under the pointer.
  scrollBy(0, form.getBoundingClientRect().top - top);
  shown = JSON.parse(page.getElementById("label").dataset.shown);
  showOwn();
}

/** `changes` gives each row to save with its new value, once the saves before it have ended. */
function save(changes, done = "Saved") {
  if (!rater.value.trim()) {
    status.textContent = "Give your name first. It keeps your labels apart from your team’s.";
    return rater.focus();
  }
  const given = { rater: rater.value.trim(), item: shown.item, baseline: shown.baseline, sample: Number(sample.value) };
  sending = sending.then(async () => {
    const rowsToSave = changes();
    if (!rowsToSave.length) return (status.textContent = "A note goes with a label. Choose one, and both are saved.");
    try {
      for (const [row, value] of rowsToSave) {
        const text = row === noteRow(rowsToSave) && value !== null ? note.value : "";
        await ask(form.dataset.address, { ...given, measure: measureOf(row), value, note: text });
      }
    } catch (error) {
      return (status.textContent = `Not saved. ${error.message}`);
    }
    await refresh().catch(() => {});
    status.textContent = `${done} as ${given.rater}. Only labels from the random queue correct an estimate.`;
  });
}

/** The note goes with the label for the whole, or else with the first criterion that has one. */
const noteRow = (changes) => (changes.find(([row]) => row === whole) ?? changes[0])[0];

/** Every row that has a value, with one of them changed. */
const labelled = (changed, value) =>
  rows.map((row) => [row, row === changed ? value : picked(row)]).filter(([, each]) => each !== null);

for (const row of rows) {
  for (const button of row.querySelectorAll("button")) {
    button.addEventListener("click", () => save(() => labelled(row, Number(button.value))));
  }
}
form.querySelector("#save-note").addEventListener("click", () => save(labelled));
form.querySelector("#take-back").addEventListener("click", () => save(() => rows.map((row) => [row, null]), "Taken back"));
note.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  save(labelled);
});
sample.addEventListener("change", showOwn);
rater.addEventListener("change", () => {
  if (rater.value.trim()) rememberRater(rater.value.trim());
  showOwn();
});

rater.value = rememberedRater();
showOwn();
