"use strict";

const STATES = { H: "helix", E: "strand", C: "coil" };
const CELLS = 36; // rowValues each side of a residue's density
const PIXELS = 270; // rowValues each side after interpolation
const BANDS = [[0.5, [94, 60, 153]], [0.8, [158, 140, 199]], [0.95, [218, 212, 235]]]; // cumulative probability, colour

function createElement(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const createTableRow = (name, ...cells) =>
  createElement("tr", {}, createElement("th", {}, name), ...cells.map((cell) => createElement("td", {}, cell)));
const formatFixed = (value, digits) => (value == null ? "–" : value.toFixed(digits).replace("-", "−"));
const formatSigned = (value, digits) => (value > 0 ? "+" : "") + formatFixed(value, digits);
const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

function createDetailTable(chain, i) {
  const probabilityRows = Object.entries(STATES).map(([state, name]) => {
    const percentage = formatPercent(chain[`p_${name}`][i]);
    const row = createTableRow(name, percentage);
    row.lastChild.className = `bar ${state}`;
    row.lastChild.style.setProperty("--fraction", percentage);
    return row;
  });
  const rows = chain.has_probabilities ? probabilityRows : [createTableRow("state", STATES[chain.ss[i]])];
  if (chain.phi) {
    for (const [name, letter] of [["phi", "φ"], ["psi", "ψ"]]) {
      const angle = chain[name][i];
      const text = angle == null ? "–" : `${formatFixed(angle, 0)}° ± ${formatFixed(chain[`d${name}`][i], 0)}°`;
      rows.push(createTableRow(letter, text));
    }
  }
  for (const [title, texts] of chain.rows) {
    if (texts[i]) rows.push(createTableRow(title, texts[i]));
  }
  return createElement("table", {}, ...rows);
}

function createRemarks(chain, i) {
  const texts = chain.notes.filter(([id]) => id === chain.residue_ids[i]).map(([, message]) => message);
  if (!chain.from_shifts[i]) texts.unshift("This call is from the sequence alone.");
  return texts.map((text) => createElement("p", { className: "remark" }, text));
}

function createShiftRows(chain, i) {
  const createRow = (name) =>
    createTableRow(name, formatFixed(chain.shifts[name][i], 2), formatSigned(chain.secondary_shifts[name][i], 2));
  return [createTableRow("ppm", "as read", "secondary"), ...Object.keys(chain.shifts).map(createRow)];
}

async function inflateBase64(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Return a canvas of the highest-density regions of BANDS. `roots` are the density's square roots, phi by psi. */
function renderDensity(roots) {
  // Catmull-Rom weights of the four nearest cells; the map wraps around.
  const taps = Array.from({ length: PIXELS }, (_, pixel) => {
    const offset = ((pixel + 0.5) * CELLS) / PIXELS - 0.5, cell = Math.floor(offset), t = offset - cell;
    const weights = [-t * (1 - t) ** 2, 2 + t * t * (3 * t - 5), t * (1 + t * (4 - 3 * t)), t * t * (t - 1)];
    return weights.map((weight, k) => [(cell + k - 1 + CELLS) % CELLS, weight / 2]);
  });
  const values = new Float32Array(PIXELS * PIXELS);
  for (let y = 0; y < PIXELS; y++) {
    const rowValues = Array.from({ length: CELLS }, (_, phi) =>
      taps[PIXELS - 1 - y].reduce((sum, [psi, weight]) => sum + weight * roots[phi * CELLS + psi], 0));
    for (let x = 0; x < PIXELS; x++) {
      const root = taps[x].reduce((sum, [phi, weight]) => sum + weight * rowValues[phi], 0);
      values[y * PIXELS + x] = Math.max(0, root) ** 2;
    }
  }
  const sorted = values.filter((value) => value > 0).sort().reverse();
  const total = sorted.reduce((sum, value) => sum + value, 0);
  const levels = BANDS.map(([fraction]) => {
    let cumulative = 0;
    return sorted.find((value) => (cumulative += value) >= fraction * total);
  });
  const image = new ImageData(PIXELS, PIXELS);
  values.forEach((value, pixel) => {
    const band = BANDS[levels.findIndex((level) => value >= level)];
    if (band) image.data.set([...band[1], 255], 4 * pixel);
  });
  const canvas = createElement("canvas", { width: PIXELS, height: PIXELS });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function drawRamachandran(canvas, chain, i, roots) {
  const context = canvas.getContext("2d"), left = 74, top = 14, side = 500;
  const x = (phi) => left + ((phi + 180) / 360) * side, y = (psi) => top + ((180 - psi) / 360) * side;
  const drawDots = (positions, radius, colour) => {
    context.fillStyle = colour;
    context.beginPath(); // one path, so that crowded dots do not add up to black
    for (const k of positions.filter((k) => chain.phi[k] != null && chain.psi[k] != null)) {
      context.moveTo(x(chain.phi[k]), y(chain.psi[k]));
      context.arc(x(chain.phi[k]), y(chain.psi[k]), radius, 0, 2 * Math.PI);
    }
    context.fill();
  };
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.fillStyle = "#fff";
  context.fillRect(left, top, side, side);
  Object.assign(context, { font: "21px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  for (const degrees of [-180, -90, 0, 90, 180]) {
    context.fillStyle = Math.abs(degrees) === 180 ? "#888" : "#e6e6e6";
    context.fillRect(x(degrees) - 1, top, 2, side);
    context.fillRect(left, y(degrees) - 1, side, 2);
    context.fillStyle = "#555";
    context.fillText(formatFixed(degrees, 0), x(degrees), top + side + 18);
    context.fillText(formatFixed(degrees, 0), left - 34, y(degrees) - (degrees === -180 ? 8 : 0));
  }
  context.fillText("φ (°)", x(0), top + side + 44);
  context.fillText("ψ (°)", 30, y(45));
  context.drawImage(renderDensity(roots), left, top, side, side);
  drawDots([...chain.phi.keys()].filter((k) => chain.from_shifts[k]), 2.5, "#00000048");
  drawDots([i], 9, "#1a1a1a");
  drawDots([i], 6.5, "#f0e442");
}

/** Return a function from a residue index to its density's square roots. It caches only the last chunk. */
function createDensityLoader(chain) {
  let cachedIndex, cachedChunk;
  return async (i) => {
    const chunkIndex = Math.floor(i / chain.chunk_size), start = (i % chain.chunk_size) * CELLS ** 2;
    if (chunkIndex !== cachedIndex) [cachedIndex, cachedChunk] = [chunkIndex, inflateBase64(chain.density[chunkIndex])];
    return (await cachedChunk).subarray(start, start + CELLS ** 2);
  };
}

/** Return the `position` that a query such as 17, F17, Phe17, phe 17 or 17 Phe matches, or else an `error`. */
function findResidue(chain, query) {
  const normaliseQuery = (text) => text.replace(/\s+/g, "").toUpperCase();
  const normalised = normaliseQuery(query), ids = chain.residue_ids.map(normaliseQuery);
  const listAliases = (id, i) =>
    [chain.sequence[i] + id, chain.names[i] + id, id + chain.names[i], id + chain.sequence[i]];
  const position = ids.includes(normalised)
    ? ids.indexOf(normalised)
    : ids.findIndex((id, i) => listAliases(id, i).includes(normalised));
  if (position >= 0) return { position };
  const indexByNumber = ids.indexOf(normalised.replace(/^[A-Z]+/, ""));
  if (indexByNumber >= 0) {
    return { error: `Residue ${chain.residue_ids[indexByNumber]} is ${chain.names[indexByNumber]}.` };
  }
  return { error: `No residue ${query}: this chain runs from ${chain.residue_ids[0]} to ${chain.residue_ids.at(-1)}.` };
}

let activeControls; // of the section that last had the pointer or the focus

function initialiseSection(section) {
  const findElement = (selector) => section.querySelector(selector);
  const chain = JSON.parse(findElement("script").textContent);
  const loadDensity = chain.density && createDensityLoader(chain);
  const figure = findElement("figure"), rows = [...figure.querySelectorAll(".row")], search = findElement("input");
  const left = Number(figure.dataset.left), step = Number(figure.dataset.step);
  const cursor = createElement("div", { className: "cursor" });
  let selectedIndex;

  /** Show `error` and hide the selected residue, which could be mistaken for a match. "" clears the error. */
  function setSearchError(error) {
    findElement(".search-error").textContent = error;
    section.classList.toggle("search-failed", Boolean(error));
    search.setCustomValidity(error);
  }

  async function selectResidue(i) {
    if (!(i in chain.residue_ids)) return;
    setSearchError("");
    if (i === selectedIndex) return;
    selectedIndex = i;
    const row = rows.find((row) => i < row.dataset.stop);
    Object.assign(cursor.style, { left: `${100 * (left + step * (i - row.dataset.start))}%`, width: `${100 * step}%` });
    row.append(cursor);
    findElement("aside h3").textContent = `${chain.sequence[i]}${chain.residue_ids[i]} · ${STATES[chain.ss[i]]}`;
    findElement(".detail").replaceChildren(createDetailTable(chain, i));
    findElement(".remarks").replaceChildren(...createRemarks(chain, i));
    findElement(".shifts").replaceChildren(...createShiftRows(chain, i));
    if (!loadDensity) return;
    const roots = await loadDensity(i);
    if (i === selectedIndex) drawRamachandran(findElement("canvas"), chain, i, roots);
  }

  function pinResidue(i) {
    selectResidue(i);
    figure.classList.add("pinned");
    cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  const controls = {
    moveSelection(delta) {
      pinResidue(selectedIndex + delta);
      if (search.value) search.value = chain.residue_ids[selectedIndex];
    },
    unpinResidue: () => figure.classList.remove("pinned"),
  };
  activeControls ??= controls;
  for (const eventType of ["pointermove", "pointerdown", "focusin"]) {
    section.addEventListener(eventType, () => (activeControls = controls));
  }

  for (const row of rows) {
    const getResidueIndex = (event) => {
      const box = row.getBoundingClientRect();
      const column = Math.floor(((event.clientX - box.left) / box.width - left) / step);
      return Math.min(Number(row.dataset.start) + Math.max(column, 0), row.dataset.stop - 1);
    };
    row.onmousemove = (event) => figure.classList.contains("pinned") || selectResidue(getResidueIndex(event));
    row.onclick = (event) => {
      const isOtherResidue = getResidueIndex(event) !== selectedIndex;
      figure.classList.toggle("pinned", isOtherResidue || !figure.classList.contains("pinned"));
      selectResidue(getResidueIndex(event));
    };
  }
  for (const button of section.querySelectorAll("button")) {
    button.onclick = () => pinResidue(Number(button.dataset.position));
  }
  search.oninput = () => {
    const query = search.value.trim();
    if (!query) return setSearchError("");
    const { position, error } = findResidue(chain, query);
    if (error) setSearchError(error);
    else pinResidue(position);
  };
  selectResidue(Math.max(chain.from_shifts.indexOf(true, 1), 0)); // the first residue has no phi
}

const sections = document.querySelectorAll("section");
sections.forEach(initialiseSection);
for (const button of document.querySelectorAll("nav button")) {
  button.onclick = () => {
    const section = sections[button.dataset.section];
    section.querySelector("figure").focus({ preventScroll: true });
    section.scrollIntoView();
  };
}

document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.key === "Escape") activeControls.unpinResidue();
  const inSearch = event.target.matches("input");
  if (inSearch && !event.target.validity.valid) return; // the arrow keys edit the invalid query
  const moves = { ArrowLeft: -1, ArrowRight: 1, ...(inSearch ? { ArrowUp: -1, ArrowDown: 1 } : {}) };
  if (event.key in moves) {
    event.preventDefault();
    activeControls.moveSelection(moves[event.key]);
  }
};
