// Copying, and the blocks of code that offer it.
import { element, smallButton } from "./dom.js";

const CONFIRMATION_MS = 1500;

// Browsers withhold navigator.clipboard from a page that came over plain HTTP from another machine.
async function copy(text, button) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text).then(() => true, () => false);
  const field = element("textarea", { className: "unseen", value: text, readOnly: true });
  button.after(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  button.focus();
  return copied;
}

export function copyButton(text) {
  const button = smallButton("Copy", async () => {
    button.textContent = (await copy(text, button)) ? "Copied" : "The browser refused";
    setTimeout(() => (button.textContent = "Copy"), CONFIRMATION_MS);
  });
  return button;
}

export function codeBlock(title, text) {
  return element("div", { className: "code" }, [
    element("header", {}, [element("span", {}, [title]), copyButton(text)]),
    element("pre", {}, [element("code", {}, [text])]),
  ]);
}
