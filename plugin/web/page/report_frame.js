// A report with scripts is shown in a sandboxed frame. One without, and any on paper, where a frame would be clipped,
// is copied into a shadow tree without scripts.
import { createElement, getElement } from "./dom.js";

const shadowRoot = getElement("inline-report").attachShadow({ mode: "open" });
let reportHtml = "";

function copyReportInline() {
  if (!reportHtml || shadowRoot.firstChild) return;
  const copy = new DOMParser().parseFromString(reportHtml, "text/html");
  for (const element of copy.querySelectorAll("script, meta, title, link")) element.remove();
  for (const style of copy.querySelectorAll("style")) style.textContent = style.textContent.replaceAll(":root", "html");
  shadowRoot.append(copy.documentElement);
}

// Each report gets a new frame: Chromium gives no height to a second document in a frame that has been hidden.
export function showReport(html = "", isInteractive = false) {
  reportHtml = html;
  shadowRoot.replaceChildren();
  getElement("report-frame").replaceChildren();
  getElement("inline-report").classList.toggle("print-only", isInteractive);
  if (!isInteractive) return copyReportInline();
  const frame = createElement("iframe", { id: "report", title: "Report", sandbox: "allow-scripts" });
  frame.srcdoc = html;
  getElement("report-frame").append(frame);
}

window.addEventListener("beforeprint", copyReportInline);
window.matchMedia("print").addEventListener("change", copyReportInline);
