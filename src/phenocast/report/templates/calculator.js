"use strict";
// The model is in the tables. This script reads entries, looks them up and adds.
const element = (id) => document.getElementById(id);
const { inputs, start, axes, predictions, isRisk } = JSON.parse(element("tables").textContent);
const form = element("form");

/** The entry of a table at a point, by straight lines between its neighbours along each axis. */
function lookUp(table, [axis, ...otherAxes], [x, ...others]) {
  if (!axis) return table;
  const found = axis.findIndex((value) => value >= x);
  const above = Math.max(found < 0 ? axis.length - 1 : found, 1);
  const share = (x - axis[above - 1]) / (axis[above] - axis[above - 1]);
  const [low, high] = [above - 1, above].map((i) => lookUp(table[i], otherAxes, others));
  return low.map((value, i) => value + share * (high[i] - value));
}

/** What an input adds to the scores, or else the problem with its entry. */
function read(input, position) {
  const control = element(`input-${position}`);
  control.disabled = Boolean(element(`input-${position}-unknown`)?.checked);
  if (control.disabled) return { adds: input.unknown, text: "not known", unknown: true };
  const text = control.value.trim();
  if (!text) return { empty: true, problem: control.validity.badInput ? "Enter a whole date." : "" };
  if (input.type === "choice") return { adds: input.adds[control.selectedIndex - 1], text: control.selectedOptions[0].text };

  let x = control.valueAsNumber / 864e5;
  if (input.type === "number") {
    if (/^[1-9]\d{0,2},\d{3}$/.test(text)) return { problem: "Use a point for decimals, and no thousands mark." };
    const plain = text.replace(",", ".").replace("−", "-");
    if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain)) return { problem: "Enter a number alone." };
    x = Number(plain);
  }
  if (!(x >= input.values[0] && x <= input.values.at(-1))) {
    return { problem: `The model takes ${input.range}. Check the value and its unit.` };
  }
  const unusual = x < input.usual[0] || x > input.usual[1];
  return { adds: lookUp(input.adds, [input.values], [x]), text, unusual };
}

function shown(value) {
  if (!isRisk) return value.toLocaleString("en", { maximumSignificantDigits: 4 });
  if (value < 0.001) return "<0.1%";
  return value > 0.999 ? ">99.9%" : `${(100 * value).toFixed(1)}%`;
}

function drawPicture(result, typical) {
  if (isRisk) {
    const count = Math.round(100 * result[0]);
    document.querySelectorAll(".people i").forEach((person, i) => person.classList.toggle("ill", i < count));
    const people = count === 0 ? "Fewer than 1" : count === 100 ? "Nearly all" : `About ${count}`;
    element("picture-text").textContent =
      `${people} of 100 such patients. For a typical patient the risk is ${shown(typical[0])}.`;
    return;
  }
  const [low, high] = [Math.min(result[1], typical[1]), Math.max(result[2], typical[2])];
  const place = (value) => `${(100 * (value - low)) / (high - low)}%`;
  const spans = { typical: typical.slice(1), interval: result.slice(1), point: [result[0], result[0]] };
  for (const [name, [from, to]] of Object.entries(spans)) {
    Object.assign(element(`span-${name}`).style, { left: place(from), right: `calc(100% - ${place(to)})` });
  }
  element("picture-text").textContent =
    `This patient's interval, above a typical patient's (${shown(typical[1])} to ${shown(typical[2])}).`;
}

function drawDrivers(entries) {
  const drivers = entries.map((entry, i) => ({ name: `${inputs[i].label}: ${entry.text}`, size: entry.adds[0] }));
  drivers.sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const largest = Math.abs(drivers[0].size);
  const items = drivers.filter(({ size }) => Math.abs(size) > largest / 50).slice(0, 8).map(({ name, size }) => {
    const [item, label, word, bar] = ["li", "span", "b", "i"].map((tag) => document.createElement(tag));
    item.className = word.textContent = size > 0 ? "raises" : "lowers";
    label.textContent = name;
    bar.style.width = `${(100 * Math.abs(size)) / largest}%`;
    item.append(label, word, bar);
    return item;
  });
  element("drivers").replaceChildren(...items);
}

function update() {
  const entries = inputs.map(read);
  entries.forEach(({ problem, unusual }, i) => {
    const note = element(`input-${i}-note`);
    note.textContent = problem || (unusual ? "Few people in the study had such a value. Check it." : "");
    note.className = problem ? "note problem" : "note";
    element(`input-${i}`).setAttribute("aria-invalid", Boolean(problem));
  });
  const named = (start, test) => {
    const labels = inputs.filter((_, i) => test(entries[i])).map((input) => input.label);
    return labels.length ? `${start} ${labels.join(", ")}. ` : "";
  };
  const waiting = named("Correct", (entry) => entry.problem) + named("Enter", (entry) => entry.empty && !entry.problem);
  element("waiting").textContent = waiting && `No result yet. ${waiting}`;
  element("answer").hidden = element("pictures").hidden = Boolean(waiting);

  const scores = start.map((score, k) => entries.reduce((sum, entry) => sum + entry.adds?.[k], score));
  const result = waiting ? [] : lookUp(predictions, axes, scores);
  document.querySelectorAll("#answer output").forEach((output, i) => {
    output.textContent = waiting ? "" : shown(result[i]);
    output.dataset.value = result[i] ?? "";
  });
  if (waiting) return;
  element("caveats").textContent =
    named("Less certain, as these are outside the usual range:", (entry) => entry.unusual) +
    named("Worked out as for people in the study who lacked:", (entry) => entry.unknown);
  drawPicture(result, lookUp(predictions, axes, start));
  drawDrivers(entries);
}

form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(update));
element("print").addEventListener("click", () => print());
addEventListener("pageshow", update);
update();
