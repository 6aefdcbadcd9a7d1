// The list of inputs: adding and removing entries, their roles, and which of them a job uses.
import { configuration, createElement, createIconButton, getElement, notifyFormChange, setStatus } from "./dom.js";
import { FormError, postForm } from "./service.js";

const MAX_FILE_BYTES = 16 * 2 ** 20; // the service's limit

const entries = [];
let nextEntryId = 1;
let inspectionQueue = Promise.resolve();

// Errors and a table of points refer to an entry by its name, so names are unique. A word is added, as a
// number could be read as a concentration.
function makeUniqueName(name) {
  const isTaken = (candidate) => entries.some((entry) => entry.name.toLowerCase() === candidate.toLowerCase());
  let uniqueName = name;
  while (isTaken(uniqueName)) uniqueName = `another ${uniqueName}`;
  return uniqueName;
}

// Return `name` without the characters that a form's encoding or the reader of a table of points would alter.
function normalizeName(name) {
  return name.normalize("NFKC").replace(/["“”\\/\r\n]/g, "_").replace(/[‐–—−]/g, "-").trim();
}

function createEntry(name) {
  const entry = { id: nextEntryId++, name, file: null, role: "", description: "Reading…", error: "", lists: [], chains: [] };
  const roleOptions = Object.entries(configuration.roles).map(([role, label]) => new Option(label, role));
  entry.select = createElement("select", { ariaLabel: `Role of ${name}`, disabled: true }, ...roleOptions);
  entry.select.append(new Option("Left out", "", true, true));
  entry.select.addEventListener("input", () => (entry.role = entry.select.value));
  entry.note = createElement("small");
  const text = createElement("div", {}, createElement("span", { className: "name" }, name), entry.note);
  const removeButton = createIconButton("×", `Remove ${name}`, () => removeEntry(entry));
  entry.row = createElement("li", {}, text, entry.select, removeButton);
  return entry;
}

function removeEntry(entry) {
  const neighbor = entry.row.nextElementSibling ?? entry.row.previousElementSibling;
  entries.splice(entries.indexOf(entry), 1);
  entry.row.remove();
  (neighbor?.querySelector("button") ?? getElement("add-files")).focus();
  setStatus(`Removed ${entry.name}.`);
  notifyFormChange();
}

// The content is copied at once, so that a result and its later downloads come from the same bytes.
async function copyFile(file, name) {
  if (file.size > MAX_FILE_BYTES) {
    throw new FormError({ code: "too_large", message: "the service takes 16 MiB at most; use the command line" });
  }
  try {
    return new File([await file.arrayBuffer()], name);
  } catch {
    throw new FormError({ code: "unreadable", message: "it cannot be read; if it is a directory, add its files" });
  }
}

async function inspectEntry(entry, file) {
  if (!entries.includes(entry)) return;
  try {
    entry.file = await copyFile(file, entry.name);
    Object.assign(entry, await postForm("input", [["file", entry.file]]));
    entry.select.disabled = false;
  } catch (error) {
    entry.description = "";
    entry.error = error.line ? `line ${error.line}: ${error.message}` : error.message;
    entry.select.disabled = !entry.file || error.code === "empty"; // no role would make it usable
  }
  entry.select.value = entry.role;
}

export function addFiles(files) {
  for (const file of files) {
    const entry = createEntry(makeUniqueName(normalizeName(file.name)));
    entries.push(entry);
    getElement("entries").append(entry.row);
    inspectionQueue = inspectionQueue.then(() => inspectEntry(entry, file));
  }
  inspectionQueue = inspectionQueue.then(notifyFormChange);
  setStatus(`Added ${files.length === 1 ? entries.at(-1).name : `${files.length} files`}.`);
  notifyFormChange();
}

export function addPastedText() {
  const textArea = getElement("text");
  const text = textArea.value;
  textArea.value = "";
  if (text.trim()) addFiles([new File([text], "pasted text")]);
}

export const waitForInspection = () => inspectionQueue;

export function clearEntries() {
  entries.length = 0;
  getElement("entries").replaceChildren();
}

// Return each input slot of `job`, with the entries that fill it.
export function assignEntries(job) {
  const unusedEntries = new Set(entries);
  return job.slots.map((slot) => {
    const candidates = slot.roles.map((role) => [...unusedEntries].filter((entry) => entry.role === role));
    const slotEntries = candidates.find((group) => group.length) ?? [];
    for (const entry of slotEntries) unusedEntries.delete(entry);
    return { ...slot, entries: slotEntries };
  });
}

export function checkSlots(slots, job) {
  for (const slot of slots) {
    const names = slot.entries.map((entry) => entry.name);
    if (!names.length && slot.missing_message) throw new FormError({ message: slot.missing_message, controls: ["inputs"] });
    if (names.length > 1 && !slot.is_multiple) {
      const cause = `${job.label} takes one “${configuration.roles[slot.roles[0]]}” input, but there are ${names.length}`;
      const hint = slot.field === "structure" ? "remove all but one, or choose Rank" : "remove all but one";
      throw new FormError({ message: `${cause}; ${hint}.`, inputs: names });
    }
  }
}

// Return a sentence for each entry that has no role because no reader accepts it.
export function describeRejectedEntries() {
  return entries.filter((entry) => entry.error && !entry.role).map((entry) => `${entry.name} is left out: ${entry.error}.`);
}

export function findEntryRows(names) {
  return entries.filter((entry) => names.includes(entry.name)).map((entry) => entry.row);
}

function describeUsage(entry, job) {
  if (!entry.role) return entry.error && `Left out: ${entry.error}`;
  const canBeTemplate = entry.role === "structure" && job.slots.some((slot) => slot.field === "template");
  return `${job.label} does not use it${canBeTemplate ? ", unless its role is Template" : ""}`;
}

function suggestValues(controlId, values) {
  getElement(`${controlId}-values`).replaceChildren(...[...new Set(values)].map((value) => new Option(value)));
}

export function renderEntries(slots, job) {
  const usedEntries = new Set(slots.flatMap((slot) => slot.entries));
  for (const entry of entries) {
    const isUsed = usedEntries.has(entry);
    entry.note.textContent = [entry.description, isUsed ? "" : describeUsage(entry, job)].filter(Boolean).join(" · ");
    entry.row.classList.toggle("unused", !isUsed);
    entry.row.classList.toggle("rejected", Boolean(entry.error) && !entry.role);
  }
  suggestValues("list_name", slots[0].entries.flatMap((entry) => entry.lists));
  suggestValues("chain", slots[0].entries.flatMap((entry) => entry.chains));
}
