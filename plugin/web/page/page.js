// The form's events: running and cancelling a job, and showing its errors.
import { configuration, getElement, setStatus } from "./dom.js";
import * as inputs from "./inputs.js";
import { clearOptions, getJobName, listOptionFields, renderOptions } from "./options.js";
import { clearPoints, renderPoints, serializePoints, waitForPoints } from "./points.js";
import { clearResult, showResult, updateStaleness } from "./result.js";
import { FormError, postForm } from "./service.js";

const form = getElement("form");
let runController = null; // of the job in progress
let errorSignature = ""; // of the form that the displayed error is about

const getJob = () => configuration.jobs[getJobName()];

// Return a text that differs for two states of the form exactly if they would submit different data.
function computeSignature() {
  const entryIds = inputs.assignEntries(getJob()).map((slot) => slot.entries.map((entry) => entry.id));
  return JSON.stringify([getJobName(), entryIds, serializePoints(), listOptionFields(), getElement("text").value.trim()]);
}

function renderForm() {
  const job = getJob();
  const slots = inputs.assignEntries(job);
  renderOptions();
  inputs.renderEntries(slots, job);
  renderPoints(slots);
  const signature = computeSignature();
  if (errorSignature && signature !== errorSignature) getElement("error").classList.add("stale");
  updateStaleness(signature);
}

function buildSubmission() {
  const job = getJob();
  const slots = inputs.assignEntries(job);
  inputs.checkSlots(slots, job);
  const fields = [...slots.flatMap((slot) => slot.entries.map((entry) => [slot.field, entry.file])), ...listOptionFields()];
  const pointTable = serializePoints();
  if (pointTable) fields.push(["point_table", pointTable]);
  const rejections = inputs.describeRejectedEntries();
  return { jobName: getJobName(), jobLabel: job.label, fields, rejections, signature: computeSignature() };
}

function markInvalid(element) {
  element.classList.add("invalid");
  const control = element.matches("li") ? element.querySelector("select") : element;
  if (control.matches("input, select")) control.ariaInvalid = "true";
  element.closest("details")?.setAttribute("open", "");
  return control;
}

function clearError() {
  for (const element of form.querySelectorAll(".invalid")) element.classList.remove("invalid");
  for (const element of form.querySelectorAll("[aria-invalid]")) element.ariaInvalid = null;
  Object.assign(getElement("error"), { hidden: true, className: "" });
  errorSignature = "";
}

function showError(error) {
  const elements = [...(error.controls ?? []).map(getElement), ...inputs.findEntryRows(error.inputs ?? [])];
  const [firstControl] = elements.map(markInvalid);
  Object.assign(getElement("error"), { textContent: error.message, hidden: false });
  errorSignature = computeSignature();
  firstControl?.focus({ preventScroll: true });
  (firstControl ?? getElement("error")).scrollIntoView({ block: "center" });
}

function showProgress({ description, percent }) {
  getElement("progress").value = percent;
  setStatus(`${description[0].toUpperCase()}${description.slice(1)}…`);
}

// Abort the job in progress, if any, and show the controls for `controller`, which is null for none.
function replaceRun(controller) {
  runController?.abort();
  runController = controller;
  if (!controller && document.activeElement === getElement("cancel")) getElement("run").focus();
  getElement("cancel").hidden = getElement("progress").hidden = !controller;
  getElement("run").ariaDisabled = controller ? "true" : null;
  getElement("progress").removeAttribute("value");
  setStatus(controller ? "Working…" : "");
}

async function runJob() {
  if (runController) return; // Enter in a field must not discard a long fold
  inputs.addPastedText();
  clearError();
  replaceRun(new AbortController());
  const { signal } = runController;
  try {
    await inputs.waitForInspection();
    await waitForPoints();
    signal.throwIfAborted();
    const submission = buildSubmission();
    const result = await postForm(`jobs/${submission.jobName}`, submission.fields, { signal, onProgress: showProgress });
    signal.throwIfAborted();
    replaceRun(null);
    showResult(result, submission);
    inputs.findEntryRows((result.rejections ?? []).map((rejection) => rejection.source)).forEach(markInvalid);
    renderForm();
    getElement("result").focus({ preventScroll: true });
    getElement("result").scrollIntoView();
  } catch (error) {
    if (runController?.signal !== signal) return;
    replaceRun(null);
    showError(error);
  }
}

function clearAll() {
  replaceRun(null);
  inputs.clearEntries();
  clearOptions();
  clearPoints();
  clearError();
  clearResult();
  renderForm();
}

async function addExample() {
  try {
    inputs.addFiles([new File([await (await fetch("example.tab")).blob()], "example.tab")]);
  } catch {
    showError(new FormError({ message: "The example could not be loaded. Check that shiftfold’s service is running." }));
  }
}

form.addEventListener("input", renderForm);
form.addEventListener("change", renderForm);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  runJob();
});
getElement("jobs").addEventListener("change", clearError);
getElement("cancel").addEventListener("click", () => {
  replaceRun(null);
  setStatus("Cancelled.");
});
getElement("new-protein").addEventListener("click", clearAll);
getElement("add-example").addEventListener("click", addExample);
getElement("add-text").addEventListener("click", inputs.addPastedText);
getElement("add-files").addEventListener("click", () => getElement("file-picker").click());
getElement("file-picker").addEventListener("change", ({ target }) => {
  if (target.files.length) inputs.addFiles([...target.files]);
  target.value = "";
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  inputs.addFiles([...event.dataTransfer.files]);
});
renderForm();
