// Text from the user's files reaches the page only as text nodes and properties, or escaped within a report.
export const getElement = (id) => document.getElementById(id);

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function createIconButton(symbol, label, onClick) {
  const properties = { type: "button", className: "icon", ariaLabel: label, title: label, onclick: onClick };
  return createElement("button", properties, symbol);
}

export function setStatus(message) {
  getElement("status").textContent = message;
}

// The labels of the roles, and each job's label and input slots.
export const configuration = JSON.parse(getElement("form").dataset.configuration);

// Report a change that no control of the form has reported itself.
export function notifyFormChange() {
  getElement("form").dispatchEvent(new Event("change"));
}
