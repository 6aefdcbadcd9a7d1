// The job and its options. An option that is not at its default is always visible, even in a collapsed section.
import { createElement, getElement } from "./dom.js";

const sections = [...getElement("options").querySelectorAll("details")];
const listControls = (parent) => [...parent.querySelectorAll(".field:not([hidden]) [name]")];

// Each job has its own figure, with its own tracks, so it has its own values of these controls.
const figureControls = listControls(getElement("group-figure"));
const figureValuesByJob = new Map();
let displayedJobName = getJobName();

export function getJobName() {
  return getElement("form").elements.job.value;
}

function swapFigureValues(jobName) {
  figureValuesByJob.set(displayedJobName, figureControls.map((control) => control.value));
  for (const [index, control] of figureControls.entries()) control.value = figureValuesByJob.get(jobName)?.[index] ?? "";
  displayedJobName = jobName;
}

function describeChange(control) {
  return `${control.labels[0].textContent}: ${control.selectedOptions?.[0].text ?? control.value.trim()}`;
}

export function renderOptions() {
  const jobName = getJobName();
  if (jobName !== displayedJobName) swapFigureValues(jobName);
  for (const section of sections) {
    for (const field of section.querySelectorAll(".field")) field.hidden = !field.dataset.jobs.split(" ").includes(jobName);
    const controls = listControls(section);
    const changes = controls.filter((control) => control.value.trim()).map(describeChange);
    section.hidden = !controls.length;
    section.querySelector(".changes").replaceChildren(...changes.map((text) => createElement("mark", {}, text)));
  }
}

// Return [name, value] for each option of the job that is not at its default.
export function listOptionFields() {
  const fields = listControls(getElement("options")).map((control) => [control.name, control.value.trim()]);
  return fields.filter(([, value]) => value);
}

export function clearOptions() {
  getElement("form").reset();
  figureValuesByJob.clear();
  displayedJobName = getJobName();
}
