// Each method's states under the sequence, in lines that fit the window.
import { createElement, getElement } from "./dom.js";

const NUMBER_INTERVAL = 10; // residues
const RESIDUE_WIDTH_PX = 11;
const MAX_RESIDUES_PER_LINE = 80; // still legible when a line is scaled to paper
const LABEL_WIDTH_PX = 100;

let chains = [];
let residuesPerLine = 0;

function createStateCell(chain, method, index) {
  const state = method.ss[index];
  const confidence = method.confidence?.[index];
  const isSequenceOnly = !method.from_shifts[index];
  const details = [state, confidence?.toFixed(2), isSequenceOnly && "from the sequence alone"].filter(Boolean);
  const title = `${chain.sequence[index]}${chain.residue_ids[index]}: ${details.join(", ")}`;
  const cell = createElement("td", { className: state, title }, state === "C" ? "·" : state);
  cell.classList.toggle("sequence-only", isSequenceOnly);
  cell.style.setProperty("--alpha", (confidence ?? 1) ** 2);
  return cell;
}

function createLine(chain, start) {
  const indices = Array.from({ length: residuesPerLine }, (_, offset) => start + offset);
  const createRow = (name, className, createCell) => {
    const cells = indices.map((index) => (index < chain.sequence.length ? createCell(index) : createElement("td")));
    return createElement("tr", { className }, createElement("th", { scope: "row" }, name), ...cells);
  };
  const { residue_ids: residueIds, shift_counts: counts } = chain;
  const table = createElement(
    "table",
    {},
    createRow("", "numbers", (index) => createElement("td", {}, index % NUMBER_INTERVAL ? "" : residueIds[index])),
    createRow("sequence", "", (index) => createElement("td", { title: residueIds[index] }, chain.sequence[index])),
    createRow("shifts", "counts", (index) => createElement("td", { className: counts[index] ? "" : "zero" }, counts[index])),
    ...chain.methods.map((method, rank) =>
      createRow(method.name, rank ? "" : "selected", (index) => createStateCell(chain, method, index)),
    ),
  );
  table.style.setProperty("--label-width", `${LABEL_WIDTH_PX}px`);
  return table;
}

function createChainSection(chain) {
  const lines = [];
  for (let start = 0; start < chain.sequence.length; start += residuesPerLine) lines.push(createLine(chain, start));
  const reasons = chain.unavailable.map(({ name, reason }) => createElement("p", { className: "hint" }, `No ${name}: ${reason}.`));
  return createElement("section", {}, createElement("h4", {}, chain.title), ...lines, ...reasons);
}

function renderLines() {
  const blockCount = Math.floor((getElement("methods").clientWidth - LABEL_WIDTH_PX) / RESIDUE_WIDTH_PX / NUMBER_INTERVAL);
  const fittingCount = Math.min(Math.max(blockCount, 1) * NUMBER_INTERVAL, MAX_RESIDUES_PER_LINE);
  if (fittingCount === residuesPerLine) return;
  residuesPerLine = fittingCount;
  getElement("methods").replaceChildren(...chains.map(createChainSection));
}

export function showSideBySide(resultChains = []) {
  chains = resultChains;
  getElement("side-by-side").hidden = !chains.length;
  const methodByName = new Map(chains.flatMap((chain) => chain.methods).map((method) => [method.name, method]));
  const legend = [...methodByName.values()].flatMap(({ name, description }, rank) => [
    createElement("dt", { className: rank ? "" : "selected" }, name),
    createElement("dd", {}, rank ? description : `The selected method, which the report and the files show. ${description}`),
  ]);
  getElement("legend").replaceChildren(...legend);
  residuesPerLine = 0;
  renderLines();
}

window.addEventListener("resize", () => getElement("methods").clientWidth && renderLines());
