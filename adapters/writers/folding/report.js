"use strict";
// Draws the ensemble with 3Dmol.js. Without WebGL, the message in #no-viewer stays visible.

const { residues, models: pdbTexts } = JSON.parse(document.getElementById("structure").textContent);
const BACKBONE_ATOMS = ["N", "C", "O", "OXT"];

function hasWebGl() {
  const canvas = document.createElement("canvas");
  return Boolean(canvas.getContext("webgl2") ?? canvas.getContext("webgl"));
}

// Each residue's atoms start with N, which links them to `residues` by order.
function addModel(viewer, pdbText) {
  const model = viewer.addModel(pdbText, "pdb", { noComputeSecondaryStructure: true });
  let index = -1;
  for (const atom of model.selectedAtoms({})) {
    if (atom.atom === "N") index += 1;
    const residue = residues[index];
    atom.properties.residue = residue;
    atom.ss = residue.state;
    atom.ssbegin = residue.state !== "c" && residue.state !== residues[index - 1]?.state;
    atom.ssend = residue.state !== "c" && residue.state !== residues[index + 1]?.state;
  }
  return model;
}

function isChecked(id) {
  return Boolean(document.getElementById(id)?.checked);
}

function isVisible(atom) {
  return atom.properties.residue.isOrdered || !isChecked("hide-tails");
}

function applyStyles(viewer, models) {
  const colorfunc = (atom) => atom.properties.residue.colour;
  const showsEnsemble = isChecked("ensemble");
  const cartoon = showsEnsemble ? { style: "trace", thickness: 0.15, colorfunc } : { arrows: true, colorfunc };
  viewer.setStyle({}, {});
  for (const model of showsEnsemble ? models : models.slice(0, 1)) {
    model.setStyle({ predicate: isVisible }, { cartoon });
  }
  if (isChecked("side-chains")) {
    const predicate = (atom) => isVisible(atom) && !BACKBONE_ATOMS.includes(atom.atom);
    models[0].setStyle({ predicate }, { stick: { radius: 0.15 } }, true);
  }
  viewer.render();
}

function showViewer() {
  const panel = document.getElementById("viewer-panel");
  panel.hidden = false;
  const viewer = $3Dmol.createViewer(document.getElementById("viewer"), { backgroundColor: "white" });
  const models = pdbTexts.map((text) => addModel(viewer, text));
  const showResidue = (atom) => {
    document.getElementById("hovered").textContent = atom.properties.residue.label;
  };
  models[0].setHoverable({}, true, showResidue, () => {});
  viewer.setHoverDuration(50);
  const hasOrderedResidues = residues.some((residue) => residue.isOrdered);
  viewer.zoomTo({ model: models[0], predicate: (atom) => atom.properties.residue.isOrdered || !hasOrderedResidues });
  panel.addEventListener("change", () => applyStyles(viewer, models));
  applyStyles(viewer, models);
  document.getElementById("no-viewer").hidden = true;
}

if (hasWebGl()) showViewer();
