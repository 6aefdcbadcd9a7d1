// The editable table of a titration's points. It is sent as the job's table of points, so each value stays with its file.
import { createElement, createIconButton, getElement, notifyFormChange } from "./dom.js";
import { postForm } from "./service.js";

const DEFAULT_HINT = "The first point is the reference. For Kd, give each ligand with its unit, as in 50 µM or 0.5 eq, " +
  "and “Protein” under Options. Points with a ligand are used in its order.";

const pointCache = new Map(); // by key, so that typed values survive a change of job or role
let points = [];
let isReordered = false; // by the user, after which the names no longer set the order
let warning = "";
let pendingSuggestion = Promise.resolve();

function movePoint(point, offset, button) {
  const index = points.indexOf(point);
  if (!points[index + offset]) return;
  [points[index], points[index + offset]] = [points[index + offset], point];
  isReordered = true;
  renderRows();
  button.focus();
  notifyFormChange();
}

function createPoint(key, fileName, listName) {
  const title = listName ? `${fileName}, list ${listName}` : fileName;
  const point = { key, fileName, listName, isLigandEdited: false };
  point.name = createElement("input", { ariaLabel: `Name of ${title}`, placeholder: "Automatic" });
  point.ligand = createElement("input", { ariaLabel: `Ligand of ${title}`, oninput: () => (point.isLigandEdited = true) });
  const buttons = [
    createIconButton("↑", `Move ${title} up`, ({ target }) => movePoint(point, -1, target)),
    createIconButton("↓", `Move ${title} down`, ({ target }) => movePoint(point, 1, target)),
  ];
  const cells = [[point.name], [point.ligand], buttons].map((children) => createElement("td", {}, ...children));
  point.row = createElement("tr", {}, createElement("th", { scope: "row" }, title), ...cells);
  return point;
}

function listPoints(entry) {
  const selectedList = getElement("list_name").value.trim();
  const listNames = entry.lists.length > 1 && !selectedList ? entry.lists : [""];
  return listNames.map((listName) => {
    const key = `${entry.id} ${listName}`;
    if (!pointCache.has(key)) pointCache.set(key, createPoint(key, entry.name, listName));
    return pointCache.get(key);
  });
}

function renderRows() {
  getElement("point-rows").replaceChildren(...points.map((point) => point.row));
}

async function applySuggestion(requestedPoints) {
  const fields = requestedPoints.map((point) => ["name", point.listName || point.fileName]);
  const suggestion = await postForm("points", fields).catch(() => null); // running the job reports a lost connection
  if (!suggestion || points !== requestedPoints) return;
  for (const [index, point] of points.entries()) {
    if (!point.isLigandEdited) point.ligand.value = suggestion.ligands[index];
  }
  // The lists of one file stay in that file's order, unless their names give the ligand.
  const isOrderKnown = suggestion.ligands.some(Boolean) || points.every((point) => !point.listName);
  if (!isReordered && isOrderKnown) points = suggestion.order.map((index) => requestedPoints[index]);
  warning = suggestion.warning;
  renderRows();
  notifyFormChange();
}

export function renderPoints(slots) {
  const getEntries = (field) => slots.find((slot) => slot.field === field)?.entries ?? [];
  const [tableEntry] = getEntries("point_table");
  getElement("points").hidden = !getEntries("point").length;
  if (getElement("points").hidden) return;
  const currentPoints = new Set(getEntries("point").flatMap(listPoints));
  if (currentPoints.size !== points.length || !points.every((point) => currentPoints.has(point))) {
    points = [...new Set([...points.filter((point) => currentPoints.has(point)), ...currentPoints])];
    renderRows();
    pendingSuggestion = applySuggestion(points);
  }
  const hint = warning ? `Check the order and type each ligand, as ${warning}. ${DEFAULT_HINT}` : DEFAULT_HINT;
  getElement("point-table").hidden = Boolean(tableEntry);
  getElement("points-hint").textContent = tableEntry ? `The points are those of ${tableEntry.name}.` : hint;
}

export const waitForPoints = () => pendingSuggestion;

// Return the table as CSV, without its empty columns; or "" if it is not in use.
export function serializePoints() {
  if (getElement("points").hidden || getElement("point-table").hidden || points.length < 2) return "";
  const rows = points.map((point) => [point.fileName, point.listName, point.name.value.trim(), point.ligand.value.trim()]);
  const isColumnUsed = (_, column) => column === 0 || column === 2 || rows.some((row) => row[column]);
  const quoteCell = (cell) => `"${cell.replaceAll('"', '""')}"`;
  return [["file", "list", "name", "ligand"], ...rows].map((row) => `${row.filter(isColumnUsed).map(quoteCell)}\n`).join("");
}

export function clearPoints() {
  pointCache.clear();
  points = [];
  isReordered = false;
  warning = "";
}
