"use strict";
const panel = document.getElementById("slider");
if (panel) {
  const { points, start, prevalence: observed } = JSON.parse(panel.dataset.slider);
  const element = (id) => document.getElementById(id);
  const logit = (p) => Math.log(p / (1 - p));
  const expit = (x) => 1 / (1 + Math.exp(-x));
  const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(1)}%` : "–");

  const picked = " This one threshold is applied to every fold, whereas the headline lets each fold set its own.";

  const update = () => {
    const [threshold, sensitivity, specificity] = points[element("threshold").value];
    // The slider moves the log-odds, so that rare diseases get as much room as common ones.
    const prevalence = expit(Number(element("prevalence").value));
    const found = sensitivity * prevalence;
    const missed = prevalence - found;
    const cleared = specificity * (1 - prevalence);
    const alarms = 1 - prevalence - cleared;
    const people = prevalence < 0.02 ? 10000 : 1000;
    const count = (share) => Math.round(people * share).toLocaleString("en");
    const shifted = expit(logit(threshold) + logit(prevalence) - logit(observed));

    element("threshold-value").textContent = threshold.toPrecision(2);
    element("prevalence-value").textContent = percent(prevalence);
    element("sensitivity").textContent = percent(sensitivity);
    element("specificity").textContent = percent(specificity);
    element("ppv").textContent = percent(found / (found + alarms));
    element("npv").textContent = percent(cleared / (cleared + missed));
    element("people").textContent =
      `Of ${count(1)} people tested, ${count(found)} cases are found and ${count(missed)} are missed, with ` +
      `${count(alarms)} false alarms. At this prevalence, a sample on the threshold has a risk of ${percent(shifted)}.` +
      (Number(element("threshold").value) === start ? " These are the headline's figures." : picked);
  };
  const reset = () => {
    element("threshold").value = start;
    element("prevalence").value = logit(observed);
    update();
  };

  panel.addEventListener("input", update);
  element("reset").addEventListener("click", reset);
  reset();
}
