// Makes elements. A string always becomes a text node, so nothing here can turn text into markup.

export const byId = (id) => document.getElementById(id);

// `children` holds nodes and strings; its empty entries are skipped.
export function element(tag, properties = {}, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

export function smallButton(label, onclick, properties = {}) {
  const button = element("button", { type: "button", onclick, ...properties }, [label]);
  button.classList.add("small");
  return button;
}

// On a touch screen there is no Shift, so Enter has to stay a line break.
export function sendsMessage(event) {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing && !matchMedia("(pointer: coarse)").matches;
}
