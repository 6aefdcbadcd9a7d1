// The result and its downloads. They belong to one submission of the form, and are marked when the form differs from it.
import { createElement, getElement } from "./dom.js";
import { showReport } from "./report_frame.js";
import { postForm } from "./service.js";
import { showSideBySide } from "./side_by_side.js";

let displayedSubmission = null;
let downloadController = new AbortController(); // of the displayed result's deferred downloads
const objectUrls = [];

const getStem = (name) => name.replace(/(\.seq)?(\.[^.]+)?(\.gz)?$/i, "") || name;

function createDownloadLink(file, prefix) {
  const content = file.text ?? Uint8Array.from(atob(file.base64), (character) => character.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  const name = `${prefix.replaceAll(" ", "_")}_${file.name}`;
  objectUrls.push(href);
  return createElement("a", { href, download: name, title: name }, file.label);
}

// A file that is slow to render is requested when its link is clicked, with the fields that gave the result.
function createDeferredLink({ name, label }, prefix, { jobName, fields }) {
  const { signal } = downloadController;
  const link = createElement("a", { href: "#" }, label);
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    if (link.ariaBusy) return;
    link.ariaBusy = "true";
    try {
      const { files } = await postForm(`jobs/${jobName}`, [...fields, ["download", name]], { signal });
      createDownloadLink(files[0], prefix).click();
      getElement("download-error").textContent = "";
    } catch (error) {
      if (!signal.aborted) getElement("download-error").textContent = `No ${label}. ${error.message}`;
    } finally {
      link.ariaBusy = null;
    }
  });
  return link;
}

// A data URL has no origin, so nothing in the image can act on the page.
function createFigure(file) {
  return createElement("img", { src: `data:image/svg+xml;base64,${file.base64}`, alt: "The figure, with your options" });
}

function fillList(id, texts = []) {
  getElement(id).replaceChildren(...texts.map((text) => createElement("li", {}, text)));
}

export function clearResult() {
  downloadController.abort();
  downloadController = new AbortController();
  for (const url of objectUrls.splice(0)) URL.revokeObjectURL(url);
  displayedSubmission = null;
  getElement("result").hidden = true;
  getElement("download-error").textContent = "";
  showReport();
}

export function showResult(result, submission) {
  clearResult();
  displayedSubmission = submission;
  const prefix = getStem(result.source);
  getElement("result-title").textContent = `${submission.jobLabel}: ${result.source}`;
  fillList("conditions", result.conditions);
  fillList("remarks", [...submission.rejections, ...(result.remarks ?? [])]);
  getElement("downloads").replaceChildren(
    ...result.files.map((file) => createDownloadLink(file, prefix)),
    ...result.deferred.map((download) => createDeferredLink(download, prefix, submission)),
  );
  getElement("figures").replaceChildren(...(result.figures ?? []).map(createFigure));
  getElement("result").hidden = false;
  showSideBySide(result.side_by_side);
  showReport(result.files[0].text, result.is_interactive);
}

export function updateStaleness(formSignature) {
  const isStale = displayedSubmission !== null && displayedSubmission.signature !== formSignature;
  getElement("result").classList.toggle("stale", isStale);
  getElement("stale-notice").hidden = !isStale;
  getElement("downloads").ariaLabel = isStale ? "Downloads (out of date)" : "Downloads";
}
